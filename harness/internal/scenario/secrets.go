package scenario

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness/internal/yamlfile"
)

// Redacted stands for a value of a Secret where a step is shown.
const Redacted = "[redacted]"

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// secretKind is a Secret's kind or resource, as a manifest or a step may spell it.
var secretKind = regexp.MustCompile(`(?i)^secrets?(\.v1)?\.?$`)

// A secretValue is a scalar that holds a Secret's data, with the field that it is in.
type secretValue struct {
	*yamlfile.Node
	field string
}

// secretValues finds them in each mapping whose kind is Secret: a manifest, or the
// arguments of a step that merges fields into one, or waits for its data.
func secretValues(n *yamlfile.Node) (found []secretValue) {
	add := func(from *yamlfile.Node, field string) {
		for scalar := range from.Scalars() {
			if scalar.Kind != yamlfile.Null && scalar.Text != "" && scalar.Text != Redacted {
				found = append(found, secretValue{scalar, field})
			}
		}
	}
	if kind := n.Get("kind"); kind != nil && secretKind.MatchString(kind.Text) {
		for _, object := range []*yamlfile.Node{n, n.Get("merge")} {
			for _, field := range []string{"data", "stringData"} {
				add(object.Get(field), field)
			}
			add(object.Get("metadata").Get("annotations").Get(lastApplied), lastApplied)
		}
		if field := n.Get("field"); field != nil && strings.HasPrefix(strings.TrimLeft(field.Text, "{$.['"), "data") {
			add(n.Get("equals"), "data")
		}
		return found
	}
	for _, item := range n.Items {
		found = append(found, secretValues(item)...)
	}
	for _, p := range n.Pairs {
		found = append(found, secretValues(p.Value)...)
	}
	return found
}

// SecretData returns the values, out of their base64, that are written out in the Secrets at or under n.
func SecretData(n *yamlfile.Node) (values []string) {
	for _, v := range secretValues(n) {
		var earlier any
		decoded, err := base64.StdEncoding.DecodeString(v.Text)
		switch {
		case yamlfile.IsVariable(v.Text):
		case v.field == lastApplied && json.Unmarshal([]byte(v.Text), &earlier) == nil:
			values = append(values, SecretData(yamlfile.Encode(earlier))...)
		case v.field == "data" && err == nil:
			values = append(values, string(decoded))
		default:
			values = append(values, v.Text)
		}
	}
	return values
}

// Redact puts Redacted in the place of those values, however short, and reports whether there were any.
func Redact(n *yamlfile.Node) (changed bool) {
	for _, v := range secretValues(n) {
		if !yamlfile.IsVariable(v.Text) {
			v.Kind, v.Text, changed = yamlfile.Text, Redacted, true
		}
	}
	return changed
}

// CheckEncoded records a problem where a variable leaves a Secret's data something other than base64.
func CheckEncoded(f *yamlfile.File, n *yamlfile.Node) {
	for _, v := range secretValues(n) {
		names := yamlfile.Variables(v.Text)
		if v.field != "data" || len(names) == 0 || slices.ContainsFunc(names, isUnset) {
			continue
		}
		if _, err := base64.StdEncoding.DecodeString(yamlfile.ExpandEnv(v.Text)); err != nil {
			f.Errorf(v.Node, "a Secret's data is base64, and %s is not; encode it, or put it under stringData", names[0])
		}
	}
}

func isUnset(name string) bool { return yamlfile.Unset(name) != "" }
