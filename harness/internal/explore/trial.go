package explore

import (
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/rundir"
)

// A trial is what the runs of a shrink's candidate showed.
type trial struct {
	cleared bool
	// took is the longest run, and slowest the longest step that did not wait in vain.
	took, slowest time.Duration
	// midFault marks the steps, counted from 0, that began while a fault was set.
	midFault map[int]bool
}

func (t *trial) observe(r *judge.Result) {
	t.took = max(t.took, time.Duration(r.Seconds*float64(time.Second)))
	// With no history to go by, pieces are only cut less well.
	if h, err := rundir.ReadHistory(r.Dir); err == nil {
		t.slowest, t.midFault = max(t.slowest, slowestStep(h)), stepsMidFault(h)
	}
}

func slowestStep(h *history.History) (slowest time.Duration) {
	began := history.Never
	for _, e := range h.Events {
		switch e.Kind {
		case history.Step{}.Kind():
			slowest, began = max(slowest, e.At-began), e.At
		case history.Healing.Kind():
			slowest, began = max(slowest, e.At-began), history.Never
		case history.Problem{}.Kind():
			began = history.Never
		}
	}
	return slowest
}

func stepsMidFault(h *history.History) map[int]bool {
	faults, mid := h.Faults(), map[int]bool{}
	for i, s := range history.All[history.Step](h) {
		mid[i] = slices.ContainsFunc(faults, func(f history.Span) bool { return f.Event.At < s.At && s.At < f.To })
	}
	return mid
}
