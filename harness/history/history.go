// Package history holds what happened in a run, on one monotonic clock, and the [Invariant] that judges it.
// It is plain data: an invariant needs a history and nothing else.
package history

import (
	"encoding/json"
	"fmt"
	"time"
)

// A Record is one kind of fact. It is a struct that survives encoding as JSON.
type Record interface {
	// Kind names the type in a saved history. It must not depend on the value.
	// A suite's kinds start with a prefix of their own, as in "cache.read".
	Kind() string
	// String says the fact in one line, for people.
	String() string
}

// An Event is a record with its time and place: one line of history.jsonl.
type Event struct {
	// At is the time since the run began. It never decreases along a history.
	At time.Duration `json:"at"`
	// Lane is the node, link or observer that the event belongs to.
	Lane string          `json:"lane"`
	Kind string          `json:"kind"`
	Text string          `json:"text"`
	Data json.RawMessage `json:"data,omitempty"`
}

// A History is the events of one run, in order. The zero value is empty.
type History struct {
	Events []Event
	// Settings are those of the target by which it is judged. They are not saved with
	// the events, so that a saved run can be judged by others.
	Settings map[string]string

	err error
}

// Add appends a record and returns its event.
func (h *History) Add(at time.Duration, lane string, r Record) Event {
	data, err := json.Marshal(r)
	if err != nil {
		h.fail(fmt.Errorf("encoding a %s record: %w", r.Kind(), err))
	}
	e := Event{At: at, Lane: lane, Kind: r.Kind(), Text: r.String(), Data: data}
	h.Events = append(h.Events, e)
	return e
}

// Err reports the first record that Add could not encode or All could not decode.
func (h *History) Err() error { return h.err }

func (h *History) fail(err error) {
	if h.err == nil {
		h.err = err
	}
}

// An Entry is an event with its record decoded.
type Entry[T Record] struct {
	Event
	Value T
}

// All returns the records of type T, in order.
func All[T Record](h *History) []Entry[T] {
	var zero T
	kind := zero.Kind()
	var entries []Entry[T]
	for _, e := range h.Events {
		if e.Kind != kind {
			continue
		}
		entry := Entry[T]{Event: e}
		if err := json.Unmarshal(e.Data, &entry.Value); err != nil {
			h.fail(fmt.Errorf("decoding the %s record at %s: %w", kind, e.At, err))
			continue
		}
		entries = append(entries, entry)
	}
	return entries
}

// Began returns when the run entered a phase, or false if it never did.
func (h *History) Began(phase Phase) (time.Duration, bool) {
	for _, e := range All[Phase](h) {
		if e.Value == phase {
			return e.At, true
		}
	}
	return 0, false
}
