package scenario

import (
	"bytes"
	"fmt"

	"github.com/aftershock/aftershock/harness/internal/yamlfile"
)

// Format returns the scenario as a fixture, with a line for each step. If the
// scenario passes Check, Parse reads it back.
func Format(s *Scenario) []byte {
	var b bytes.Buffer
	for _, top := range encode(s).Pairs {
		if len(top.Value.Pairs)+len(top.Value.Items) == 0 {
			fmt.Fprintf(&b, "%s: %s\n", top.Key.Text, top.Value.Value())
			continue
		}
		fmt.Fprintf(&b, "%s:\n", top.Key.Text)
		writeEntries(&b, top.Value, "  ", "  ")
		for _, line := range top.Value.Items {
			writeEntries(&b, line, "  - ", "    ")
		}
	}
	return b.Bytes()
}

func writeEntries(b *bytes.Buffer, mapping *yamlfile.Node, indent, laterIndent string) {
	for _, p := range mapping.Pairs {
		fmt.Fprintf(b, "%s%s: %s\n", indent, p.Key.Flow(), p.Value.Value())
		indent = laterIndent
	}
}

// Args returns a step's arguments as a fixture spells them, as in "{name: db}", but without a Secret's data.
func Args(step Step) string {
	args := yamlfile.Encode(step)
	Redact(args)
	return args.Flow()
}

// JSON returns the scenario with a fixture's keys, on one line with no line break.
// It is a fixture too.
func JSON(s *Scenario) []byte { return []byte(encode(s).JSON()) }

func encode(s *Scenario) *yamlfile.Node {
	top := fixture{Version: Version, Name: s.Name, Suite: s.Suite, Source: s.Source, Summary: s.Summary, Options: s.Options, Reproduces: s.Reproduces}
	for _, line := range s.Steps {
		n := &yamlfile.Node{Kind: yamlfile.Mapping}
		n.Add(line.Step.Verb(), yamlfile.Encode(line.Step))
		if line.Note != "" {
			n.Add(noteKey, yamlfile.Encode(line.Note))
		}
		top.Steps = append(top.Steps, n)
	}
	return yamlfile.Encode(top)
}
