package scenario

import "github.com/aftershock/aftershock/harness/internal/yamlfile"

// Resolve returns the step to carry out: with the environment's value for each ${env.NAME}.
// It must be stored nowhere. Parse and Check refuse a step that would not then be valid.
func Resolve(step Step) Step {
	resolved, _ := yamlfile.Rewrite(step, yamlfile.ExpandEnv)
	return resolved
}

func checkEnv(f *yamlfile.File, step Step, source *yamlfile.Node) {
	f.CheckEnv(source)
	if len(f.Problems()) > 0 {
		return
	}
	if _, err := yamlfile.Rewrite(step, yamlfile.ExpandEnv); err != nil {
		f.Errorf(source, "%s is not valid with the values of its environment variables; correct those", step.Verb())
	}
	CheckEncoded(f, source)
}
