package cli

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/explore"
	"github.com/aftershock/aftershock/harness/internal/faults"
	"github.com/aftershock/aftershock/harness/suite"
)

// A listing is a suite's line of list --json.
type listing struct {
	Name       string   `json:"name"`
	Steps      []string `json:"steps"`
	Faults     []string `json:"faults"`
	Invariants []string `json:"invariants"`
	Defects    []string `json:"defects"`
	Fixtures   []string `json:"fixtures"`
}

func (a *app) listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:       "list [SUITE]...",
		Short:     "Show the suites, with their steps, faults, invariants, defects and fixtures",
		Example:   "  aftershock list cache",
		ValidArgs: a.catalog.Names(),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				args = a.catalog.Names()
			}
			for _, name := range args {
				s, err := a.catalog.Subject(name)
				if err != nil {
					return err
				}
				if !a.flags.json {
					a.describeSuite(s)
				} else if err := json.NewEncoder(a.stdout).Encode(list(s)); err != nil {
					return environmentError{err}
				}
			}
			if !a.flags.json {
				a.describeSteps("steps of every suite", catalog.CommonSteps)
				a.describeSteps("steps of a suite with a cluster", catalog.ClusterSteps)
				a.describeFaults()
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&a.flags.json, "json", false, "print one JSON object per suite")
	return cmd
}

func list(s *catalog.Subject) listing {
	v := s.Vocabulary()
	l := listing{Name: v.Suite, Invariants: v.Invariants, Defects: append([]string{}, v.Defects...), Fixtures: s.FixturePaths()}
	for _, step := range v.Steps {
		l.Steps = append(l.Steps, step.Verb())
	}
	for _, c := range explore.Faults(s, faults.Names()) {
		l.Faults = append(l.Faults, c.Name)
	}
	return l
}

func (a *app) describeFaults() {
	a.println("kinds of fault, for --faults")
	for _, k := range faults.Kinds() {
		a.item(k.Name, faultDoc(k))
	}
}

func faultDoc(k faults.Kind) string {
	switch {
	case k.Group != "":
		return k.Doc + " Optional, in the group " + k.Group + "."
	case k.Optional:
		return k.Doc + " Optional."
	}
	return k.Doc
}

func (a *app) describeSuite(s *catalog.Subject) {
	a.println("%s: %s", s.Suite.Name, s.Suite.Doc)
	a.describeSteps("  steps", s.Suite.Steps)
	a.println("  faults")
	for names := range slices.Chunk(list(s).Faults, 8) {
		a.println("    %s", strings.Join(names, " "))
	}
	a.println("  invariants")
	for _, inv := range s.Suite.Invariants {
		a.item(inv.Name, inv.Doc)
	}
	a.println("  defects")
	for _, name := range slices.Sorted(maps.Keys(s.Target.Defects)) {
		a.item(name, s.Target.Defects[name])
	}
	a.println("  fixtures")
	for _, path := range s.FixturePaths() {
		a.println("    %s", path)
	}
	a.println("")
}

func (a *app) describeSteps(heading string, kinds []suite.StepKind) {
	a.println("%s", heading)
	for _, k := range kinds {
		a.item(k.Zero.Verb(), k.Doc)
	}
}

func (a *app) item(name, doc string) { a.println("    %-30s %s", name, doc) }
