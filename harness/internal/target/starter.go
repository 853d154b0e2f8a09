package target

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/aftershock/aftershock/harness/internal/plain"
	"github.com/aftershock/aftershock/harness/internal/yamlfile"
)

// examples stand, as comments, for the keys that a reference leaves out.
var examples = map[string]string{
	"replicas":   "2",
	"command":    "[/usr/local/bin/program]",
	"args":       `["--name=${node}"]`,
	"env":        "{LOG_LEVEL: debug}",
	"user":       `"1000:1000"`,
	"ports":      "{health: 8080}",
	"ready":      "{port: health, path: /healthz, within: 30s}",
	"disks":      "[/var/lib/program]",
	"identity":   "{user: program}",
	"files":      `[{path: /etc/program/ca.crt, content: "${ca}"}]`,
	"objects":    "[{apiVersion: v1, kind: Namespace, metadata: {name: program}}]",
	"invariants": `{pods-are-owned: {each: pods, once-quiet: "has(self.metadata.ownerReferences)"}}`,
}

// Starter returns the text of a commented target file that runs what the suite's
// reference runs. It leaves out the defects, which no other image has.
func Starter(shape Shape) []byte {
	t := *shape.Reference
	t.Name, t.Defects, t.Known = "my-"+shape.Suite, nil, nil
	t.Timings = shape.Untuned(t.Timings)

	return commented(shape, t, fmt.Sprintf("A target of the suite %s. It runs the reference images until you put yours in their place.", shape.Suite))
}

// commented returns the text of a target file that describes each key, under some lines of heading.
func commented(shape Shape, t Target, heading ...string) []byte {
	s := starter{shape: shape}
	for _, line := range heading {
		s.line("", "# %s", plain.Line(line))
	}
	s.line("", "# Check it with `aftershock validate --target FILE`; `aftershock schema target` serves an editor.")
	for i, field := range yamlfile.Fields(reflect.TypeFor[Target]()) {
		value := reflect.ValueOf(t).Field(i)
		switch {
		case field.Name == "roles":
			s.line("", "\n# %s\nroles:", field.Doc)
			for _, role := range shape.Roles {
				s.role(role, t.Roles[role.Name])
			}
		case field.Name == "known":
			s.line("", "\n# %s They are reported, and do not set the exit code.\n# known:", field.Doc)
			for _, name := range shape.Invariants {
				s.line("", "#   %s: why it fails", name)
			}
		case !value.IsZero(), field.Name == "objects" && shape.Cluster, field.Name == "invariants" && shape.RecordsObjects:
			s.line("", "")
			s.key("", field, value)
		}
	}
	return []byte(s.text.String())
}

type starter struct {
	shape Shape
	text  strings.Builder
}

func (s *starter) line(indent, format string, args ...any) {
	for line := range strings.Lines(fmt.Sprintf(format, args...) + "\n") {
		if line != "\n" {
			s.text.WriteString(indent)
		}
		s.text.WriteString(line)
	}
}

func (s *starter) role(shape RoleShape, role Role) {
	const indent = "    "
	s.line("  ", "%s:", shape.Name)
	s.line(indent, "# Placeholders for its command, args, env and files:")
	s.line(indent, "#   ${node} ${node.address} ${ca} ${serving.cert} ${serving.key} ${setting.NAME} ${option.NAME} ${env.NAME}")
	if s.shape.Cluster {
		s.line(indent, "#   ${kubeconfig} ${client.cert} ${client.key} ${token} ${namespace}, for its identity")
	}
	for _, link := range shape.Links {
		s.line(indent, "#   ${link.%s}, the HOST:PORT of that link's other end", link)
	}
	s.line(indent, "#   ${boot.id} ${boot.reason}, but not in files")
	for i, field := range yamlfile.Fields(reflect.TypeFor[Role]()) {
		value := reflect.ValueOf(role).Field(i)
		if field.Name == "ports" && len(shape.Ports) > 0 {
			field.Doc += " The suite needs: " + strings.Join(shape.Ports, ", ") + "."
		}
		pointless := field.Name == "replicas" && !shape.Replicated || field.Name == "identity" && !s.shape.Cluster
		if !value.IsZero() || examples[field.Name] != "" && !pointless {
			s.key(indent, field, value)
		}
	}
}

// key writes a key under its description, or an example of it if it has no value.
func (s *starter) key(indent string, field yamlfile.Field, value reflect.Value) {
	s.line(indent, "# %s", field.Doc)
	if value.IsZero() {
		s.line(indent, "# %s: %s", field.Name, examples[field.Name])
		return
	}
	entry := &yamlfile.Node{Kind: yamlfile.Mapping}
	entry.Add(field.Name, yamlfile.Encode(value.Interface()))
	s.line(indent, "%s", strings.TrimSuffix(entry.Block(), "\n"))
}
