// Package scenario is an ordered list of steps as plain data, and the fixture
// file that holds one.
package scenario

// Version is the version of the fixture format.
const Version = 1

// A Step is one verb with typed arguments: a struct, used by value.
//
// Its fields are strings, integers, booleans, time.Durations, slices and
// string-keyed maps of these, structs or pointers to structs, and Objects. Tags
// describe them to the reader, the schema and the reference:
//
//	yaml:"name"            a required argument; yaml:"name,omitempty" an optional one; yaml:",inline" embeds
//	doc:"A sentence."      what it means
//	enum:"a,b"             the values allowed
//	min:"1" max:"9"        the bounds of a number; without min, one may not be negative
//	names:"app"            its value names a thing of that kind for later steps
//	replaces:"app"         as names, and it ends every earlier thing of that kind
//	refers:"app"           its value must be a thing of that kind: one that the suite has
//	                       ("node", "link") or that an earlier step named
//	ends:"hold"            as refers, and later steps can no longer refer to it
//
// A step with a method Validate() error is asked too; the error should give the remedy.
type Step interface {
	// Verb is the step's name in a fixture. It must not depend on the value.
	Verb() string
}

// An Object is a Kubernetes manifest, or a part of one, as JSON would decode it.
type Object map[string]any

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
