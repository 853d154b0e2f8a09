package faults

import (
	"cmp"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

const (
	// catchLag is how long after its effect a catch may be recorded.
	catchLag = time.Second
	// recordedCatches is how many catches of one fault the history keeps.
	recordedCatches = 200
)

// Bites returns the stretches of time in which faults had an effect, which is all that they can excuse. A fault that
// never bit has none. One that waits for operations has one for each catch, with that catch's node and paths: a failure
// is over at once, and a hold lasts until it is released.
func Bites(h *history.History) []history.Span {
	records := map[int][]history.Entry[history.Fault]{}
	var ids []int
	for _, e := range history.All[history.Fault](h) {
		if records[e.Value.ID] == nil {
			ids = append(ids, e.Value.ID)
		}
		records[e.Value.ID] = append(records[e.Value.ID], e)
	}
	var bites []history.Span
	for i, f := range h.Faults() {
		if !Catches(f) {
			if f.Bit {
				bites = append(bites, f)
			}
			continue
		}
		catches := slices.DeleteFunc(records[ids[i]], func(e history.Entry[history.Fault]) bool {
			return e.Value.Stage != history.Bit
		})
		for n, c := range catches {
			bite := f
			bite.Event, bite.Node, bite.Paths = c.Event, cmp.Or(c.Value.Node, f.Node), c.Value.Paths
			bite.From = max(f.From, c.At-catchLag)
			if harness.Has(f, step.Fails) && n+1 < recordedCatches {
				bite.To = c.At
			}
			bites = append(bites, bite)
		}
	}
	return bites
}

// Catches is true of the faults that wait for operations, on whichever of their nodes one comes.
func Catches(f history.Span) bool { return harness.Has(f, step.Holds|step.Fails) }
