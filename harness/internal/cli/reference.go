package cli

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/faults"
	"github.com/aftershock/aftershock/harness/internal/target"
	"github.com/aftershock/aftershock/harness/internal/yamlfile"
	"github.com/aftershock/aftershock/harness/suite"
)

// referenceCommand is hidden: it serves the docs, and its layout is no promise.
func (a *app) referenceCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "reference",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			var m manual
			m.line("# Reference\n\n`make docs` writes this page from the code. Arguments in **bold** are required.")
			m.line("\n## Steps of every suite\n\nWhere a step takes a node, it accepts a node, a role (all its replicas) or an alias of the suite.")
			m.steps(catalog.CommonSteps)
			m.line("\n## Steps of a suite with a cluster")
			m.steps(catalog.ClusterSteps)
			m.line("\n## Kinds of fault\n\nThese are what `soak` and `sweep` use, and `--faults` names.")
			m.table("Kind", "Step", "Meaning")
			for _, k := range faults.Kinds() {
				m.line("| `%s` | `%s` | %s |", k.Name, k.Verb, faultDoc(k))
			}
			for _, s := range a.catalog.Subjects {
				if err := m.suite(a.catalog, s); err != nil {
					return err
				}
			}
			m.line("\n## Keys of a target file")
			m.fields(yamlfile.Fields(reflect.TypeFor[target.Target]()))
			return a.write(m.Bytes())
		},
	}
}

// A manual is Markdown being written.
type manual struct{ bytes.Buffer }

func (m *manual) line(format string, args ...any) { fmt.Fprintf(m, format+"\n", args...) }

var cellEscapes = strings.NewReplacer("|", `\|`, "**", "`**`")

func (m *manual) table(headings ...string) {
	m.line("\n| %s |\n|%s", strings.Join(headings, " | "), strings.Repeat("---|", len(headings)))
}

func (m *manual) steps(kinds []suite.StepKind) {
	for _, k := range kinds {
		m.line("\n### `%s`\n\n%s", k.Zero.Verb(), k.Doc)
		m.fields(yamlfile.Fields(reflect.TypeOf(k.Zero)))
	}
}

func (m *manual) fields(fields []yamlfile.Field) {
	if len(fields) > 0 {
		m.table("Key", "Takes", "Meaning")
		m.fieldRows("", fields)
	}
}

func (m *manual) fieldRows(prefix string, fields []yamlfile.Field) {
	for _, f := range fields {
		key, takes := "`"+prefix+f.Name+"`", f.TypeName()
		if f.Required {
			key = "**" + key + "**"
		}
		if len(f.Enum) > 0 {
			takes = codeList(f.Enum)
		}
		m.line("| %s | %s | %s |", key, takes, cellEscapes.Replace(f.Doc))
		inner := prefix + f.Name + "."
		if f.Type.Kind() == reflect.Map {
			inner += "NAME."
		}
		m.fieldRows(inner, f.Nested())
	}
}

func (m *manual) suite(c *catalog.Catalog, s *catalog.Subject) error {
	fixtures, err := c.BuiltIn(s)
	if err != nil {
		return err
	}
	// Both the names of invariants and those of defects lead to the fixtures that show them.
	shownBy := map[string][]string{}
	for _, f := range fixtures {
		if says := f.Scenario.Reproduces; says != nil {
			for _, name := range slices.Concat(says.Defects, says.Violates) {
				shownBy[name] = append(shownBy[name], f.Scenario.Name)
			}
		}
	}
	m.line("\n## The suite `%s`\n\n%s", s.Suite.Name, s.Suite.Doc)
	m.table("Invariant", "Holds when", "Violated in")
	for _, inv := range s.Suite.Invariants {
		m.line("| `%s` | %s | %s |", inv.Name, cellEscapes.Replace(inv.Doc), codeList(shownBy[inv.Name]))
	}
	m.table("Defect", "The bug", "Shown by")
	for _, name := range slices.Sorted(maps.Keys(s.Reference.Defects)) {
		m.line("| `%s` | %s | %s |", name, cellEscapes.Replace(s.Reference.Defects[name]), codeList(shownBy[name]))
	}
	if options := s.Reference.Options; len(options) > 0 {
		m.table("Option", "Sets", "Values", "Default")
		for _, name := range slices.Sorted(maps.Keys(options)) {
			m.line("| `%s` | %s | %s | `%s` |", name, cellEscapes.Replace(options[name].Doc), codeList(options[name].Values), options[name].Default)
		}
	}
	m.steps(s.Suite.Steps)
	return nil
}

func codeList(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "`" + strings.Join(names, "`, `") + "`"
}
