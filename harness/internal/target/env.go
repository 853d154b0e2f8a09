package target

import (
	"errors"

	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/yamlfile"
)

// Private is what a run needs of a target, and must never store.
type Private struct {
	// Objects are the target's, with the environment's value for each ${env.NAME}.
	Objects []scenario.Object
	// Variables are the NAMEs that the target uses.
	Variables []string
	// SecretData holds the values of the Secrets among the objects.
	SecretData []string
}

// Unset returns an error if a variable is missing. Parse has refused that in any target but a reference.
func (p Private) Unset() error { return unset(p.Variables) }

func unset(variables []string) error {
	for _, name := range variables {
		if problem := yamlfile.Unset(name); problem != "" {
			return errors.New(problem)
		}
	}
	return nil
}

func privateOf(t *Target) Private {
	p := Private{Variables: yamlfile.Encode([]any{t.Roles, t.Objects}).Variables()}
	for _, o := range t.Objects {
		p.Objects = append(p.Objects, rewrite(o, yamlfile.ExpandEnv))
	}
	p.SecretData = scenario.SecretData(yamlfile.Encode(p.Objects))
	return p
}

func rewrite(o scenario.Object, change func(string) string) scenario.Object {
	o, _ = yamlfile.Rewrite(o, change) // Any text is valid in an object.
	return o
}

func isSecret(o scenario.Object) bool { return o["apiVersion"] == "v1" && o["kind"] == "Secret" }

// variables checks each ${env.NAME} of the file. Those of a reference wait for a
// run, since every command reads it.
func (c *checker) variables() {
	for _, key := range []string{"settings", "options"} {
		for scalar := range c.Root.Get(key).Scalars() {
			if len(yamlfile.Variables(scalar.Text)) > 0 {
				c.Errorf(scalar, "%s are saved with each run; put the variable in a role's args or env", key)
			}
		}
	}
	if c.shape.Reference != nil {
		c.CheckEnv(c.Root.Get("roles"))
		c.CheckEnv(c.Root.Get("extra-roles"))
		c.CheckEnv(c.Root.Get("objects"))
		scenario.CheckEncoded(c.File, c.Root.At("objects"))
	}
}
