package consumers

import (
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/suites/internal/faults"
	"github.com/aftershock/aftershock/suites/internal/timeline"
)

// A part is what a rule judges.
// The gateway follows the controller, so a fault that can hold statuses up can hold it up too.
type part int

const (
	nothing part = iota
	gateway
	statuses
)

// reach returns the most that some faults can hold up while a node leads, or while any may if that is "".
func reach(spans []history.Span, leader string) (most part) {
	for _, f := range spans {
		switch {
		case !f.Bit:
		case f.Node == roleGateway:
			most = max(most, gateway)
		case f.Node == "" || leader == "" || f.Node == leader || faults.Catches(f):
			most = statuses
		}
	}
	return most
}

// excusedBy reports whether the faults in force may be the cause of all that is wrong with a view.
func (v view) excusedBy(inForce []history.Span, leader string) bool {
	most := reach(inForce, leader)
	return most == statuses || most == gateway && len(v.flaws(statusRules)) == 0
}

// quiets returns the quiets at which no fault excuses a part. The audit's needs no excuse,
// since every fault has healed by then.
func quiets(h *history.History, judged part) []history.Entry[quiet] {
	// Faults that are alike in all that reach looks at go together, under any one of them.
	type likeness struct {
		node    string
		catches bool
	}
	sample, times := map[likeness]history.Span{}, map[likeness]timeline.Periods{}
	for _, f := range h.Faults() {
		if like := (likeness{f.Node, faults.Catches(f)}); f.Bit {
			sample[like], times[like] = f, append(times[like], timeline.Period{From: f.From, To: f.To})
		}
	}
	for _, periods := range times {
		periods.Index()
	}
	all := history.All[quiet](h)
	for i := range all {
		all[i].Value.View.tie = tieOf(h)
	}
	return slices.DeleteFunc(all, func(q history.Entry[quiet]) bool {
		var during []history.Span
		for like, periods := range times {
			if periods.Overlap(q.Value.Since+time.Nanosecond, q.At) {
				during = append(during, sample[like])
			}
		}
		return !q.Value.Audit && reach(during, q.Value.Leader) >= judged
	})
}
