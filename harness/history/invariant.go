package history

import "fmt"

// An Invariant is a named, pure function of a history.
type Invariant struct {
	// Name is the one name that it has in code, output, fixtures and docs.
	Name string
	// Doc says in a sentence or two when it holds.
	Doc string
	// Check must cope with a history that stops at any point: what was never
	// observed is a lack of evidence, not a violation.
	Check func(*History) Judgement
	// Reads names the resources whose objects an invariant of a target file needs in the history.
	Reads []string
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
	// invariant's name before them, as INVARIANT/WORDS. Where one bug breaks several invariants,
	// each may give the whole signature of one of them, and so make a single finding.
	Signature string `json:"signature"`
	// Summary says what went wrong, in one line.
	Summary string `json:"summary"`
	// Proof is the few events that show it. Their text is printed under the summary.
	Proof []Event `json:"proof"`
}

// Violatef adds a violation whose signature is the invariant's name.
func (j *Judgement) Violatef(proof []Event, format string, args ...any) {
	j.ViolateAs("", proof, format, args...)
}

// ViolateAs adds a violation with words of its own for its Signature.
func (j *Judgement) ViolateAs(kind string, proof []Event, format string, args ...any) {
	j.Violations = append(j.Violations, Violation{Signature: kind, Summary: fmt.Sprintf(format, args...), Proof: proof})
}
