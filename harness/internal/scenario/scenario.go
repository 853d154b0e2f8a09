// Package scenario is an ordered list of steps as plain data, and the fixture
// file that holds one.
package scenario

import "github.com/aftershock/aftershock/harness/step"

// Version is the version of the fixture format.
const Version = 1

type (
	Step   = step.Step
	Object = step.Object
)

// A Line is a step with its author's note.
type Line struct {
	Step Step
	Note string
}

// Reproduces says which bug a fixture shows.
type Reproduces struct {
	Defects    []string `yaml:"defects,omitempty" doc:"The defects that verify turns on."`
	Violates   []string `yaml:"violates" doc:"The invariants that must then fail."`
	MayViolate []string `yaml:"may-violate,omitempty" doc:"Invariants that may fail as well."`
}

// A Scenario is what a fixture holds.
type Scenario struct {
	Name    string
	Suite   string
	Source  string
	Summary string
	// Options set the target's own settings.
	Options map[string]string
	// Reproduces is nil for a scenario that should simply hold.
	Reproduces *Reproduces
	Steps      []Line
}

// Lines wraps steps that have no notes.
func Lines(steps ...Step) []Line {
	lines := make([]Line, len(steps))
	for i, s := range steps {
		lines[i].Step = s
	}
	return lines
}

// A Vocabulary is all that a fixture of one suite may name.
type Vocabulary struct {
	Suite string
	// Steps holds the zero value of each kind of step.
	Steps []Step
	// Names lists, by kind, the things that exist before the first step.
	Names map[string][]string
	// Ends lists, by link, the names of the nodes at its ends. A step that names both a
	// link and a node must keep to it.
	Ends       map[string][]string
	Invariants []string
	Defects    []string
	// Options gives each option's allowed values; none means any text.
	Options map[string][]string
}
