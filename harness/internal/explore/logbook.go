package explore

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/rundir"
	"github.com/aftershock/aftershock/harness/internal/scenario"
)

// A logbook remembers how scenarios have run, whatever the goal then was. A run often shows
// several signatures, so the shrinking of one finding does much of the work for the next.
type logbook struct {
	mu      sync.Mutex
	entries map[string]entry
}

func newLogbook() *logbook { return &logbook{entries: map[string]entry{}} }

// An entry is a scenario that was made of another, with its runs.
type entry struct {
	scenario, from *scenario.Scenario
	outcomes       []outcome
	// measured are the runs that gave its rate, if it became a fixture.
	measured []*judge.Result
}

// An outcome is what shrinking needs of one run. Steps count from 0.
type outcome struct {
	// counts is false for a run that says nothing of the rate, such as one that was chosen because it failed.
	counts bool
	// took is the time of the run, and slowest that of its slowest step.
	took, slowest time.Duration
	// midFault marks the steps that began while a fault was set, and idle those that waited in vain or did not bite.
	midFault, idle map[int]bool
	// proofs holds, for each signature and invariant that was violated, the steps during which its proof was seen.
	// The audit counts as one more step.
	proofs map[string][]int
}

// A trial is what the runs of a scenario say of one goal.
type trial struct {
	entry
	// hits of the runs showed the goal.
	hits, runs int
	// took and slowest are the longest of any run that showed the goal, or else of any run.
	took, slowest time.Duration
	// The rest comes from the last run that showed the goal. With none, proof is nil.
	midFault, idle map[int]bool
	proof          []int
}

func (t trial) rate() float64 { return float64(t.hits) / float64(max(t.runs, 1)) }

// key is equal for scenarios that run alike.
func key(sc *scenario.Scenario) string {
	return string(scenario.Format(&scenario.Scenario{Options: sc.Options, Steps: sc.Steps}))
}

func (b *logbook) change(sc, from *scenario.Scenario, do func(*entry)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	e, ok := b.entries[key(sc)]
	if !ok {
		e = entry{scenario: sc, from: from}
	}
	do(&e)
	b.entries[key(sc)] = e
}

func (b *logbook) trial(sc *scenario.Scenario, goal string) trial {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.entries[key(sc)].trial(goal)
}

// unbeaten returns the scenarios that have shown a goal in every run, the shortest and then the most tried first.
func (b *logbook) unbeaten(goal string) (all []trial) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, k := range slices.Sorted(maps.Keys(b.entries)) {
		if t := b.entries[k].trial(goal); t.runs > 0 && t.hits == t.runs {
			all = append(all, t)
		}
	}
	slices.SortStableFunc(all, func(x, y trial) int { return y.runs - x.runs })
	slices.SortStableFunc(all, func(x, y trial) int { return len(x.scenario.Steps) - len(y.scenario.Steps) })
	return all
}

func (e entry) trial(goal string) trial {
	t := trial{entry: e}
	for _, o := range e.outcomes {
		proof, hit := o.proofs[goal]
		if hit || t.proof == nil {
			t.took, t.slowest = max(t.took, o.took), max(t.slowest, o.slowest)
		}
		if hit {
			t.midFault, t.idle, t.proof = o.midFault, o.idle, proof
		}
		if o.counts {
			t.runs++
		}
		if o.counts && hit {
			t.hits++
		}
	}
	return t
}

// historyOf gives an empty history for one that cannot be read. Steps are then only picked less well.
func historyOf(r *judge.Result) *history.History {
	h, err := rundir.HistoryOf(r)
	if err != nil {
		return &history.History{}
	}
	return h
}

func outcomeOf(r *judge.Result, h *history.History) outcome {
	return outcome{
		took: time.Duration(r.Seconds * float64(time.Second)), slowest: slowestStep(h),
		midFault: stepsMidFault(h), idle: idleSteps(h), proofs: proofSteps(r, h),
	}
}

// stepAt returns a function from a time to the step that was then under way, counted from 0. Before
// the first it gives -1, and after the last the number of steps.
func stepAt(h *history.History) func(time.Duration) int {
	var began []time.Duration
	for _, s := range history.All[history.Step](h) {
		began = append(began, s.At)
	}
	if healing, ok := h.Began(history.Healing); ok {
		began = append(began, healing)
	}
	return func(at time.Duration) int {
		n, _ := slices.BinarySearch(began, at+1)
		return n - 1
	}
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

func idleSteps(h *history.History) map[int]bool {
	at, idle := stepAt(h), map[int]bool{}
	for _, f := range h.Faults() {
		if !f.Bit {
			idle[at(f.Event.At)] = true
		}
	}
	for _, p := range history.All[history.Problem](h) {
		idle[at(p.At)] = true
	}
	return idle
}

// proofSteps takes, of several violations, the one that was proved first. No list of steps is nil.
func proofSteps(r *judge.Result, h *history.History) map[string][]int {
	at, proofs := stepAt(h), map[string][]int{}
	for _, invariant := range r.Violated {
		proofs[invariant] = []int{}
	}
	for _, f := range r.Findings {
		steps := []int{}
		for _, e := range f.Proof {
			if len(h.Events) > 0 { // A run that was discarded has none.
				steps = append(steps, at(e.At))
			}
		}
		slices.Sort(steps)
		for _, goal := range []string{f.Signature, f.Invariant} {
			if known := proofs[goal]; len(known) == 0 || len(steps) > 0 && slices.Max(steps) < slices.Max(known) {
				proofs[goal] = steps
			}
		}
	}
	return proofs
}

// untilProof is a scenario without the steps that came after its violation was seen.
func untilProof(sc *scenario.Scenario, proof []int) *scenario.Scenario {
	if len(proof) == 0 {
		return sc
	}
	return withSteps(sc, sc.Steps[:min(slices.Max(proof)+1, len(sc.Steps))])
}

// causeIn returns the step of a proof's first part, which is nearest to the cause, or else the number of steps.
func causeIn(proof []int, steps int) int {
	if i := slices.IndexFunc(proof, func(step int) bool { return step >= 0 && step < steps }); i >= 0 {
		return proof[i]
	}
	return steps
}
