package history_test

import (
	"fmt"
	"time"

	"github.com/aftershock/aftershock/harness/history"
)

// A count is a record of a suite's own: the value that a client read from a counter.
type count int

func (count) Kind() string     { return "counter.count" }
func (c count) String() string { return fmt.Sprint("read ", int(c)) }

// An invariant is tested on a small history, with no world.
func ExampleInvariant() {
	monotonic := history.Invariant{Name: "never-falls", Check: func(h *history.History) (j history.Judgement) {
		reads := history.All[count](h)
		for i := 1; i < len(reads); i++ {
			j.Evidence++
			if before, after := reads[i-1], reads[i]; after.Value < before.Value {
				j.Violatef([]history.Event{before.Event, after.Event}, "it fell by %d", before.Value-after.Value)
			}
		}
		return j
	}}

	var h history.History
	h.Add(1*time.Second, "client", count(4))
	h.Add(2*time.Second, "client", count(7))
	h.Add(3*time.Second, "client", count(5))

	j := monotonic.Check(&h)
	fmt.Println(j.Evidence, "checked;", j.Violations[0].Summary)
	for _, e := range j.Violations[0].Proof {
		fmt.Println(e.At, e.Text)
	}
	// Output:
	// 2 checked; it fell by 2
	// 2s read 7
	// 3s read 5
}

func ExampleHistory_Faults() {
	var h history.History
	h.Add(2*time.Second, "peers", history.Fault{ID: 1, Verb: "partition", Link: "peers", Stage: history.Injected})
	h.Add(5*time.Second, "peers", history.Fault{ID: 1, Verb: "partition", Link: "peers", Stage: history.Healed})

	for _, f := range h.Faults() {
		fmt.Println(f.Verb, "of", f.Link, "from", f.From, "to", f.To)
		fmt.Println("in force during a call from 4s to 6s:", f.Overlaps(4*time.Second, 6*time.Second))
	}
	// Output:
	// partition of peers from 2s to 5s
	// in force during a call from 4s to 6s: true
}
