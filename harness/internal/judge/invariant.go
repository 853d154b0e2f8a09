// Package judge turns a history into a verdict. It needs no world.
package judge

import (
	"fmt"

	"github.com/aftershock/aftershock/harness/history"
)

// An Invariant is a named, pure function of a history.
type Invariant struct {
	// Name is the one name that it has in code, output, fixtures and docs.
	Name string
	// Doc says in a sentence or two when it holds.
	Doc string
	// Check must cope with a history that stops at any point: what was never
	// observed is a lack of evidence, not a violation.
	Check func(*history.History) Judgement
	// Reads names the resources whose objects an invariant of a target file needs in the history.
	Reads []string
}

// A Rule is an invariant as a target file spells it.
type Rule struct {
	Doc       string   `json:"doc,omitempty" yaml:"doc,omitempty" doc:"What it demands, in words for a violation."`
	Each      string   `json:"each" yaml:"each" doc:"The resource, as a plural, of whose objects each in turn is self."`
	With      []string `json:"with,omitempty" yaml:"with,omitempty" doc:"Other resources. Each is a list of all its objects, named by its plural."`
	Where     string   `json:"where,omitempty" yaml:"where,omitempty" doc:"A CEL expression that picks the objects to judge."`
	Always    string   `json:"always,omitempty" yaml:"always,omitempty" doc:"A CEL expression that must be true after every change."`
	OnceQuiet string   `json:"onceQuiet,omitempty" yaml:"once-quiet,omitempty" doc:"A CEL expression that must be true at each settle and at the end."`
}

// A Judgement is what one invariant makes of one history.
type Judgement struct {
	// Evidence counts the things that were checked and could have failed.
	// With none, and no violation, the invariant has nothing to say.
	Evidence   int
	Violations []Violation
	// Err says why something could not be judged. The run is then not held.
	Err error
}

// A Violation is one way in which an invariant was broken.
type Violation struct {
	// Signature says what sort of thing went wrong, the same in every run of one bug. An invariant
	// gives a few words with no name, number or time in them, or none. The judge puts the
	// invariant's name before them, as INVARIANT/WORDS.
	Signature string `json:"signature"`
	// Summary says what went wrong, in one line.
	Summary string `json:"summary"`
	// Proof is the few events that show it. Their text is printed under the summary.
	Proof []history.Event `json:"proof"`
}

// Violatef adds a violation whose signature is the invariant's name.
func (j *Judgement) Violatef(proof []history.Event, format string, args ...any) {
	j.ViolateAs("", proof, format, args...)
}

// ViolateAs adds a violation with words of its own for its Signature.
func (j *Judgement) ViolateAs(kind string, proof []history.Event, format string, args ...any) {
	j.Violations = append(j.Violations, Violation{Signature: kind, Summary: fmt.Sprintf(format, args...), Proof: proof})
}
