package explore

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/rundir"
	"github.com/aftershock/aftershock/harness/internal/runner"
	"github.com/aftershock/aftershock/harness/internal/scenario"
)

// A trial is what the runs of a shrink's candidate showed.
type trial struct {
	scenario *scenario.Scenario
	// hits of the runs showed the goal.
	hits, runs int
	// took is the longest run.
	took time.Duration
	// The rest comes from the last run that showed the goal. Steps count from 0.
	// midFault marks the steps that began while a fault was set, and idle those that waited in vain or did not bite.
	midFault, idle map[int]bool
	// proof holds the steps during which the violation's proof was seen. The audit counts as one more.
	proof []int
	// traces are the histories of the runs that recorded every operation.
	traces []*history.History
}

// A bar is a sequential test of whether a candidate fails at the good rate, or only at the bad one.
// It is cleared once the runs favour the good one by these odds.
type bar struct{ good, bad, odds float64 }

const (
	// A candidate is given up at these odds against it, or after so many runs.
	hopeless, maxTries = 5, 16
	// keptRate is the share of the first rate that a shorter scenario must keep.
	keptRate = 0.8
)

// A single miss fails these. They ask for one, two, three and six hits in a row.
var once, twice, thrice, strict = bar{1, 0.5, 2}, bar{1, 0.5, 4}, bar{1, 0.5, 8}, bar{1, 0.5, 64}

// barsFor sets the bars by the rate at the start, so that a run of lucky candidates cannot wear it down.
func barsFor(rate float64) (screen, confirm bar) {
	if rate == 1 {
		return once, twice
	}
	good := keptRate * rate
	return bar{good, good / 3, 1.5}, bar{good, good / 3, 6}
}

func (b bar) sure() bool { return b.good == 1 }

// judge reports whether a candidate has cleared the bar, and whether further runs could change that.
func (b bar) judge(t trial) (cleared, decided bool) {
	odds := math.Pow(b.good/b.bad, float64(t.hits)) * math.Pow((1-b.good)/(1-b.bad), float64(t.runs-t.hits))
	return odds >= b.odds, odds >= b.odds || odds <= 1.0/hopeless || t.runs >= maxTries
}

func text(sc *scenario.Scenario) string { return string(scenario.Format(sc)) }

func (s *shrinker) trialOf(sc *scenario.Scenario) trial {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tried[text(sc)]
}

// needs returns how many further hits would clear the bar, or 0 if it is decided.
func (b bar) needs(t trial) (hits int) {
	for _, decided := b.judge(t); !decided; _, decided = b.judge(t) {
		t.hits, t.runs, hits = t.hits+1, t.runs+1, hits+1
	}
	return hits
}

// try runs the candidates side by side until each is decided, and reports which clear the bar.
func (s *shrinker) try(ctx context.Context, candidates []*scenario.Scenario, b bar) []bool {
	limit := 2 * (s.seen().took + s.patience)
	for runs := s.due(candidates, b); len(runs) > 0 && ctx.Err() == nil; runs = s.due(candidates, b) {
		runner.Each(ctx, s.Width, slices.Values(runs), func(sc *scenario.Scenario) {
			job := s.job(sc)
			job.Patience, job.Limit = s.patience, limit
			r := s.Run(ctx, job)
			if r.Shows(s.goal) || ctx.Err() == nil {
				s.note(sc, r, 1)
			}
			discard(r)
			s.Status(fmt.Sprintf("shrinking %s: %d steps, towards %s", s.best.Name, len(s.best.Steps), s.goal))
		})
	}
	cleared := make([]bool, len(candidates))
	for i, sc := range candidates {
		cleared[i], _ = b.judge(s.trialOf(sc))
	}
	return cleared
}

// due lists a run of each candidate that is not decided, and more of those that need them while there is room.
func (s *shrinker) due(candidates []*scenario.Scenario, b bar) (runs []*scenario.Scenario) {
	for nth := 1; nth == 1 || len(runs) < s.Width && nth <= s.Width; nth++ {
		listed := map[string]bool{}
		for _, sc := range candidates {
			if !listed[text(sc)] && b.needs(s.trialOf(sc)) >= nth && (nth == 1 || len(runs) < s.Width) {
				listed[text(sc)], runs = true, append(runs, sc)
			}
		}
	}
	return runs
}

// note adds a run to a candidate's trial, and returns its history. One that cannot be read is empty, and steps are
// then only picked less well. A run that was chosen because it failed has no weight in the rate.
func (s *shrinker) note(sc *scenario.Scenario, r *judge.Result, weight int) *history.History {
	h, err := rundir.HistoryOf(r)
	if err != nil {
		h = &history.History{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.tried[text(sc)]
	t.scenario, t.runs = sc, t.runs+weight
	if r.Shows(s.goal) || t.hits == 0 {
		t.took = max(t.took, time.Duration(r.Seconds*float64(time.Second)))
	}
	if r.Shows(s.goal) {
		t.hits += weight
		t.midFault, t.idle, t.proof = stepsMidFault(h), idleSteps(h), proofSteps(h, r, s.goal)
	}
	s.tried[text(sc)] = t
	return h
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

// proofSteps is never nil, though it may be empty.
func proofSteps(h *history.History, r *judge.Result, goal string) []int {
	at, steps := stepAt(h), []int{}
	if i := slices.IndexFunc(r.Findings, func(f judge.Finding) bool { return f.Signature == goal || f.Invariant == goal }); i >= 0 {
		for _, e := range r.Findings[i].Proof {
			steps = append(steps, at(e.At))
		}
	}
	slices.Sort(steps)
	return steps
}
