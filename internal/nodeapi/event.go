package nodeapi

import (
	"time"

	"github.com/aftershock/aftershock/internal/journal"
)

// EventKind says which fields of an Event are set.
type EventKind string

// The kinds of event.
const (
	// EventLog is a line of the application's output: Stream and Line.
	EventLog EventKind = "log"
	// EventStarted precedes all output of the application: PID.
	EventStarted EventKind = "started"
	// EventExited follows all its output, once its descendants are gone too: Exit.
	EventExited EventKind = "exited"
	// EventHeld says that a rule is now holding an operation: Rule and Operation.
	EventHeld EventKind = "held"
	// EventFailed says that a rule failed an operation: Rule, Operation and Errno.
	// Rule is empty when a full disk refused it.
	EventFailed EventKind = "failed"
	// EventTraced reports a changing operation as it arrives, while tracing is on: Operation.
	// The Nth of them is the one that a rule with only Nth set, added at the same point, catches.
	EventTraced EventKind = "traced"
	// EventRelied says that the application relies on a file which Watch named: Path. A boot has at most one.
	EventRelied EventKind = "relied"
	// EventClockRead says that the application has read its clock since the last SetClock: Clock.
	EventClockRead EventKind = "clock-read"
	// EventClockBypassed says that it goes by the machine's clock, although its own has been moved. Line says how.
	EventClockBypassed EventKind = "clock-bypassed"
)

// Event is one entry of a boot's ordered record.
type Event struct {
	// Seq counts from 1 in each boot, with no gaps.
	Seq uint64 `json:"seq"`
	// Time is the machine's wall clock.
	Time time.Time `json:"time"`
	Kind EventKind `json:"kind"`

	// Stream is "stdout" or "stderr".
	Stream string `json:"stream,omitempty"`
	// Line has no line ending. A line of over 256 KiB arrives in pieces.
	Line      string     `json:"line,omitempty"`
	PID       int        `json:"pid,omitempty"`
	Exit      *Exit      `json:"exit,omitempty"`
	Path      string     `json:"path,omitempty"`
	Rule      string     `json:"rule,omitempty"`
	Operation *Operation `json:"operation,omitempty"`
	Errno     Errno      `json:"errno,omitempty"`
	Clock     *Clock     `json:"clock,omitempty"`
}

// Journal holds events in order.
type Journal = journal.Journal[Event]

// Stamped implements journal.Event.
func (e Event) Stamped(seq uint64, at time.Time) Event {
	e.Seq, e.Time = seq, at
	return e
}
