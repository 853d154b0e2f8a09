package target

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/aftershock/aftershock/harness/internal/expression"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/suggest"
	"github.com/aftershock/aftershock/harness/internal/yamlfile"
)

var (
	invariantName = regexp.MustCompile(`^[a-z]([a-z0-9-]{0,58}[a-z0-9])?$`)
	withGroup     = regexp.MustCompile(`^[a-z][a-z0-9-]*(\.[a-z0-9-]+){2,}$`)
)

// invariants checks the file's own, and spells each of their resources with its group.
func (c *checker) invariants() {
	if len(c.own.Invariants) == 0 {
		return
	}
	if !c.shape.RecordsObjects {
		c.Errorf(c.Root.Key("invariants"), "the suite %s records no objects for an expression to read; "+
			"remove the invariants, or write them in Go", c.shape.Suite)
		return
	}
	served := c.servedResources()
	for _, name := range keys(c.own.Invariants) {
		at := c.Root.At("invariants").Key(name)
		if !invariantName.MatchString(name) {
			c.Errorf(at, "%s cannot name an invariant; use up to 60 lower-case letters, digits and hyphens", yamlfile.Quote(name))
		} else if slices.Contains(c.shape.Invariants, name) {
			c.Errorf(at, "the suite has an invariant %s already; give yours another name", name)
		}
		c.whole.Invariants[name] = c.rule(c.Root.At("invariants", name), c.own.Invariants[name], served)
	}
}

func (c *checker) rule(n *yamlfile.Node, r judge.Rule, served []schema.GroupResource) judge.Rule {
	if (r.Always == "") == (r.OnceQuiet == "") {
		c.Errorf(n, "an invariant holds always or once quiet; give it an expression under one of always and once-quiet")
	}
	r.Each = c.resource(n.At("each"), r.Each, served)
	var variables []string
	for i := range r.With {
		at := n.At("with").Item(i)
		r.With[i] = c.resource(at, r.With[i], served)
		if variables = append(variables, expression.Variable(r.With[i])); slices.Contains(variables[:i], variables[i]) {
			c.Errorf(at, "two of these would both be called %s; keep one", variables[i])
		}
	}
	for key, text := range map[string]string{"where": r.Where, "always": r.Always, "once-quiet": r.OnceQuiet} {
		if text == "" {
			continue
		}
		if _, err := expression.Compile(text, r.With); err != nil {
			c.Errorf(n.At(key), "%v", err)
		} else if reads := append([]string{r.Each}, r.With...); slices.Contains(reads, "secrets") &&
			!slices.Contains(reads, "configmaps") && expression.ComparesData(text) {
			c.Errorf(n.At(key), `a Secret's value is a digest here; compare it only with another, or with ""`)
		}
	}
	return r
}

// resource completes a plural. One of a group that is unknown here may be defined during the run.
func (c *checker) resource(at *yamlfile.Node, name string, served []schema.GroupResource) string {
	given := schema.ParseGroupResource(name)
	if slices.Contains(served, given) {
		return name
	}
	var fits, plurals []string
	for _, r := range served {
		if given.Group == "" && r.Resource == name {
			fits = append(fits, r.String())
		} else if given.Group == "" {
			plurals = append(plurals, r.Resource)
		} else if given.Group == r.Group {
			plurals = append(plurals, r.String())
		}
	}
	switch meant, near := suggest.Closest(strings.ToLower(name), plurals); {
	case len(fits) == 1:
		return fits[0]
	case len(fits) > 1:
		c.Errorf(at, "several groups have %s; write one of: %s", name, strings.Join(fits, ", "))
	case near:
		c.Errorf(at, "unknown resource %s; did you mean %q?", yamlfile.Quote(name), meant)
	case len(plurals) > 0 || !withGroup.MatchString(name):
		c.Errorf(at, "unknown resource %s; write a plural such as configmaps, "+
			"or PLURAL.GROUP for one that is defined during the run", yamlfile.Quote(name))
	}
	return name
}

// servedResources returns the built-in ones, and those that the target defines.
func (c *checker) servedResources() (served []schema.GroupResource) {
	for kind := range servedKinds {
		plural, _ := meta.UnsafeGuessKindToResource(kind)
		served = append(served, plural.GroupResource())
	}
	for _, o := range c.whole.Objects {
		if plural, _, _ := unstructured.NestedString(o, "spec", "names", "plural"); o["kind"] == "CustomResourceDefinition" {
			group, _, _ := unstructured.NestedString(o, "spec", "group")
			served = append(served, schema.GroupResource{Group: group, Resource: plural})
		}
	}
	slices.SortFunc(served, func(a, b schema.GroupResource) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(served)
}
