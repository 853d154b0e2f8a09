package judge

import (
	"slices"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/faults"
	"github.com/aftershock/aftershock/harness/step"
)

// Recovers is the invariant that every suite has.
var Recovers = Invariant{
	Name:  "recovers",
	Doc:   "A node that worked before a fault works again after the healing.",
	Check: recovers,
}

// recovers passes over the failure of a node that cannot be blamed, which is then a cause for doubt.
func recovers(h *history.History) (j Judgement) {
	faults := slices.DeleteFunc(h.Faults(), func(f history.Span) bool { return !f.Bit })
	for _, e := range history.All[history.Recovery](h) {
		before := slices.DeleteFunc(slices.Clone(faults), func(f history.Span) bool { return f.From > e.At })
		if len(before) == 0 || failedByItself(h, e.Lane, before) {
			continue
		}
		if e.Value.Failure == "" {
			j.Evidence++
		} else if !slices.ContainsFunc(before, func(f history.Span) bool { return damaged(f, e.Lane) }) {
			j.ViolateAs("does not "+e.Value.Work, []history.Event{lastOn(e.Lane, before).Event, e.Event},
				"%s does not %s after the healing", e.Lane, e.Value.Work)
		}
	}
	return j
}

// failedByItself reports whether a node's program had to be started again before any fault came.
func failedByItself(h *history.History, node string, faults []history.Span) bool {
	first := history.Never
	for _, f := range faults {
		first = min(first, f.From)
	}
	boots := map[string]bool{}
	for _, start := range history.All[history.Start](h) {
		if start.Lane == node && start.At < first {
			if boots[start.Value.BootID] {
				return true
			}
			boots[start.Value.BootID] = true
		}
	}
	return false
}

// damaged reports whether a fault destroyed a node's files. A program may rightly refuse to go on without them.
func damaged(f history.Span, node string) bool {
	return f.Node == node && faults.Has(f, step.DamagesFiles)
}

// lastOn returns the last fault of a node, or else the last of all.
func lastOn(node string, faults []history.Span) history.Span {
	for _, f := range slices.Backward(faults) {
		if f.Node == node {
			return f
		}
	}
	return faults[len(faults)-1]
}
