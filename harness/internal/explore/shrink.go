package explore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/runner"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/triage"
	"github.com/aftershock/aftershock/harness/internal/world"
)

// firstRuns tell whether a scenario fails always or only sometimes, and rateRuns how often the result does.
const firstRuns, rateRuns = 3, 10

// ErrNotReproduced says that there was nothing to shrink.
var ErrNotReproduced = errors.New("it did not fail when run again")

// A Failure is a scenario to shrink.
type Failure struct {
	Scenario *scenario.Scenario
	// Goal is the signature or invariant to keep violated. If it is empty, the commonest signature is taken.
	Goal string
	// Result is a run of it that showed the goal. It may be nil.
	Result *judge.Result
}

type shrinker struct {
	*Lab
	goal string
	best *scenario.Scenario
	// An edit by itself must clear screen. Single steps and arguments that go together must clear confirm.
	screen, confirm bar
	// patience is well above the slowest step, and ends the wait of a candidate that has lost what it waits for.
	patience time.Duration
	// The search ends at deadline, less the time that the result needs for measuring. cutShort says that it did.
	deadline time.Time
	budget   time.Duration
	cutShort bool
	// pinned marks the scenarios for which holds have been tried.
	pinned map[string]bool

	mu    sync.Mutex
	tried map[string]trial
}

// Shrink takes steps and arguments away while the goal is still violated. Where that rests on chance, it
// first puts in holds that make it sure. It aims to end within the budget, and gives the best that it has when ctx ends.
func (l *Lab) Shrink(ctx context.Context, f Failure, budget time.Duration) (Shrunk, error) {
	start := withSteps(f.Scenario, f.Scenario.Steps)
	start.Reproduces = nil
	s := &shrinker{Lab: l, goal: f.Goal, best: start, budget: budget, deadline: time.Now().Add(budget)}
	s.tried, s.pinned = map[string]trial{}, map[string]bool{}
	if f.Result != nil {
		s.note(start, f.Result, 0)
	}
	if err := s.calibrate(ctx); err != nil {
		return Shrunk{}, err
	}
	for {
		s.reduce(ctx)
		if !s.screen.sure() && s.pin(ctx) {
			continue
		}
		shrunk := s.measure(ctx, f.Scenario)
		// What seemed sure may have become a race, because a step that it waited on is gone.
		if !s.screen.sure() || shrunk.Reproduced == len(shrunk.Results) || !s.retreat(ctx) && !s.pin(ctx) {
			shrunk.Took = (budget - time.Until(s.deadline)).Round(time.Second)
			return shrunk, nil
		}
		for _, r := range shrunk.Results {
			discard(r)
		}
	}
}

// seen is how the best has run.
func (s *shrinker) seen() trial { return s.trialOf(s.best) }

// searching returns a context that ends when there is just time to measure the best so many times.
// A short budget gives up at most a third for more than one.
func (s *shrinker) searching(ctx context.Context, measurements int) (context.Context, context.CancelFunc) {
	one := s.seen().took * time.Duration((rateRuns+s.Width-1)/s.Width)
	return context.WithDeadline(ctx, s.deadline.Add(-max(one, min(one*time.Duration(measurements), s.budget/3))))
}

func (s *shrinker) repeat(ctx context.Context, job runner.Job, times int) []*judge.Result {
	var mu sync.Mutex
	var results []*judge.Result
	runner.Each(ctx, s.Width, slices.Values(make([]struct{}, times)), func(struct{}) {
		r := s.Run(ctx, job)
		mu.Lock()
		defer mu.Unlock()
		results = append(results, r)
	})
	return results
}

// calibrate learns how often the scenario fails, and makes it fail every time if it can.
func (s *shrinker) calibrate(ctx context.Context) error {
	for {
		s.Status(fmt.Sprintf("shrinking %s: running it as it is", s.best.Name))
		results := s.trace(ctx, max(firstRuns, s.Width))
		t := s.seen()
		// Holds may bring back a failure that was seen only once, so they are tried before more of the same.
		if t.hits < t.runs && t.proof != nil && s.pin(ctx) {
			return nil
		}
		switch n := len(results); {
		case t.hits > 0:
			s.screen, s.confirm = barsFor(float64(t.hits) / float64(t.runs))
			return nil
		case n > 0 && judge.Doubtful(results) == n:
			return errors.New(results[n-1].Cause)
		case t.runs >= rateRuns || ctx.Err() != nil:
			return errors.Join(fmt.Errorf("%w, %d times", ErrNotReproduced, t.runs), context.Cause(ctx))
		}
	}
}

// trace runs the best with every operation recorded, and learns from that how long its steps take.
func (s *shrinker) trace(ctx context.Context, times int) []*judge.Result {
	job := s.job(s.best)
	job.Trace = world.EveryNode
	results := s.repeat(ctx, job, times)
	if findings := (triage.Search{Results: results}).Findings(); s.goal == "" && len(findings) > 0 {
		s.goal = findings[0].Signature
	}
	for _, r := range results {
		h := s.note(s.best, r, 1)
		s.patience = max(s.patience, slowestStep(h)*3/2+time.Second)
		t := s.seen()
		t.traces = append(t.traces, h)
		s.tried[text(s.best)] = t
		discard(r)
	}
	return results
}

// retreat goes back to the shortest candidate that has never held, and that clears a higher bar.
func (s *shrinker) retreat(ctx context.Context) bool {
	s.confirm = strict
	ctx, cancel := s.searching(ctx, 1)
	defer cancel()
	var unbeaten []*scenario.Scenario
	for _, key := range slices.Sorted(maps.Keys(s.tried)) {
		if t := s.tried[key]; t.runs > 0 && t.hits == t.runs {
			unbeaten = append(unbeaten, t.scenario)
		}
	}
	slices.SortStableFunc(unbeaten, func(a, b *scenario.Scenario) int { return len(a.Steps) - len(b.Steps) })
	for _, sc := range unbeaten {
		if s.try(ctx, []*scenario.Scenario{sc}, strict)[0] {
			s.best = sc
			return true
		}
	}
	return false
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
