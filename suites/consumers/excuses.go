package consumers

import (
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/suites/internal/faults"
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
	all := h.Faults()
	return slices.DeleteFunc(history.All[quiet](h), func(q history.Entry[quiet]) bool {
		during := slices.DeleteFunc(slices.Clone(all), func(f history.Span) bool {
			return !f.Overlaps(q.Value.Since+time.Nanosecond, q.At)
		})
		return !q.Value.Audit && reach(during, q.Value.Leader) >= judged
	})
}
