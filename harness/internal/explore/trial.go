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
	// took is the longest run.
	took time.Duration
	// midFault marks the steps, counted from 0, that began while a fault was set.
	midFault map[int]bool
}

// observe returns the run's history. One that cannot be read is empty, and pieces are then only cut less well.
func (t *trial) observe(r *judge.Result) *history.History {
	t.took = max(t.took, time.Duration(r.Seconds*float64(time.Second)))
	h, err := rundir.ReadHistory(r.Dir)
	if err != nil {
		return &history.History{}
	}
	t.midFault = stepsMidFault(h)
	return h
}

// slowestStep leaves out the steps that waited in vain.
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
