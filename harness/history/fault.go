package history

import (
	"cmp"
	"fmt"
	"math"
	"time"
)

// A Stage is how far a fault has come.
type Stage string

// The stages of a fault. An armed fault of a node is Armed first, and Injected
// when it fires. A hold or a failure is Injected when it is set, and Bit at each catch.
const (
	Armed    Stage = "armed"
	Injected Stage = "injected"
	Bit      Stage = "bit"
	Healed   Stage = "healed"
)

// A Fault records one stage of a fault. Its stages share an ID.
type Fault struct {
	ID int `json:"id"`
	// Verb is the step that caused it, such as "partition" or "power-cut".
	Verb  string `json:"verb"`
	Stage Stage  `json:"stage"`
	// Node is the node that it hit or, with Link, the calling end of the route.
	// Both are empty for a fault of the control plane. One that waits on several
	// nodes has no Node until it catches something.
	Node string `json:"node,omitempty"`
	Link string `json:"link,omitempty"`
	// Mode is a power cut's keep, a reboot's reason, a partition's mode or how far a clock moved.
	Mode string `json:"mode,omitempty"`
	// StaysDown is set on a power cut that lasts until it is healed.
	StaysDown bool `json:"staysDown,omitempty"`
	// Paths are the files that it touched, relative to their disk.
	Paths []string `json:"paths,omitempty"`
	// Proof is what was seen that shows the stage was reached.
	Proof string `json:"proof,omitempty"`
}

// Kind implements Record.
func (Fault) Kind() string { return "fault" }

func (f Fault) String() string {
	if f.Proof == "" {
		return fmt.Sprintf("%s %s", f.Verb, f.Stage)
	}
	return fmt.Sprintf("%s %s: %s", f.Verb, f.Stage, f.Proof)
}

// Never is the time of a stage that was not reached.
const Never = time.Duration(math.MaxInt64)

// A Span is the life of one fault.
type Span struct {
	// Event is its first record, fit for a proof.
	Event Event
	// Verb, Node, Link, Mode and StaysDown are as in Fault. Paths gathers those of all stages.
	Verb, Node, Link, Mode string
	StaysDown              bool
	Paths                  []string
	// From is no later than its first effect, and To no earlier than its last.
	// From is Never if it was only armed; To is Never if it has not healed.
	From, To time.Duration
	// Bit is set when the history proves that it had an effect.
	Bit bool
}

// Is reports whether the fault came from one of these kinds of step, as in Is(step.Crash{}, step.Reboot{}).
func (s Span) Is(kinds ...interface{ Verb() string }) bool {
	for _, kind := range kinds {
		if kind.Verb() == s.Verb {
			return true
		}
	}
	return false
}

// Overlaps reports whether the fault was in force at some time from a to b.
func (s Span) Overlaps(a, b time.Duration) bool {
	return s.From != Never && s.From <= b && a <= s.To
}

// Faults returns every fault of the run, the audit's too, in order of first mention.
func (h *History) Faults() []Span {
	var spans []Span
	index := map[int]int{}
	for _, e := range All[Fault](h) {
		f := e.Value
		i, ok := index[f.ID]
		if !ok {
			i = len(spans)
			index[f.ID] = i
			spans = append(spans, Span{Event: e.Event, Verb: f.Verb, Node: f.Node, Link: f.Link, Mode: f.Mode, From: Never, To: Never})
		}
		s := &spans[i]
		s.Node, s.Paths = cmp.Or(s.Node, f.Node), append(s.Paths, f.Paths...)
		s.StaysDown = s.StaysDown || f.StaysDown
		switch f.Stage {
		case Armed:
		case Injected:
			s.From = min(s.From, e.At)
		case Bit:
			s.From, s.Bit = min(s.From, e.At), true
		case Healed:
			s.To = e.At
		}
	}
	return spans
}
