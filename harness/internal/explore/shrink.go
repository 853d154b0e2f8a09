package explore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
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
	book *logbook
	goal string
	// best was made of from.
	best, from *scenario.Scenario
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
	// pinnedAt is the length of the last of them.
	pinnedAt int
	made     atomic.Int64
}

// Shrink takes steps and arguments away while the goal is still violated. Where that rests on chance, it
// first puts in holds that make it sure. It aims to end within the budget, and gives the best that it has when ctx ends.
func (l *Lab) Shrink(ctx context.Context, f Failure, budget time.Duration) (Shrunk, error) {
	return l.shrink(ctx, newLogbook(), f, budget)
}

func (l *Lab) shrink(ctx context.Context, book *logbook, f Failure, budget time.Duration) (Shrunk, error) {
	began, whole := time.Now(), withSteps(f.Scenario, f.Scenario.Steps)
	whole.Reproduces = nil
	s := &shrinker{
		Lab: l, book: book, goal: f.Goal, best: whole, from: f.Scenario,
		budget: budget, deadline: began.Add(budget), pinned: map[string]bool{},
	}
	if f.Result != nil {
		s.note(whole, f.Result, false)
		s.best = untilProof(whole, s.seen().proof)
		s.note(s.best, f.Result, false)
	}
	if !s.borrow(ctx) {
		if err := s.calibrate(ctx, whole); err != nil {
			return Shrunk{}, err
		}
	}
	for {
		s.reduce(ctx)
		if !s.screen.sure() && s.pin(ctx, nil) {
			continue
		}
		shrunk := s.measure(ctx)
		// What seemed sure may have become a race, because a step that it waited on is gone.
		// The logbook also takes a run for a miss if its pin caught nothing.
		if !s.screen.sure() || s.seen().hits == s.seen().runs || !s.retreat(ctx) && !s.repin(ctx) && !s.pin(ctx, nil) {
			book.change(s.best, s.from, func(e *entry) { e.measured = shrunk.Results })
			shrunk.Took, shrunk.Made = time.Since(began).Round(time.Second), int(s.made.Load())
			return shrunk, nil
		}
		for _, r := range shrunk.Results {
			discard(r)
		}
	}
}

// seen is how the best has run.
func (s *shrinker) seen() trial { return s.book.trial(s.best, s.goal) }

func patienceFor(t trial) time.Duration { return t.slowest*3/2 + time.Second }

// searching returns a context that ends when there is just time to measure the best so many times.
// A short budget gives up at most a third for more than one.
func (s *shrinker) searching(ctx context.Context, measurements int) (context.Context, context.CancelFunc) {
	one := s.seen().took * time.Duration((rateRuns+s.Width-1)/s.Width)
	return context.WithDeadline(ctx, s.deadline.Add(-max(one, min(one*time.Duration(measurements), s.budget/3))))
}

func (s *shrinker) run(ctx context.Context, job runner.Job) *judge.Result {
	s.made.Add(1)
	return s.Run(ctx, job)
}

func (s *shrinker) repeat(ctx context.Context, job runner.Job, times int) []*judge.Result {
	var mu sync.Mutex
	var results []*judge.Result
	runner.Each(ctx, s.Width, slices.Values(make([]struct{}, times)), func(struct{}) {
		r := s.run(ctx, job)
		mu.Lock()
		defer mu.Unlock()
		results = append(results, r)
	})
	return results
}

// borrow starts from a scenario that was tried for another goal, if one is no longer and shows this goal every time.
// Pins stay for good, so one that has any will do only if the goal lasted until it was a fixture.
func (s *shrinker) borrow(ctx context.Context) bool {
	lent := slices.DeleteFunc(s.book.unbeaten(s.goal), func(t trial) bool { return pinsIn(t.scenario) > 0 && t.measured == nil })
	if len(lent) == 0 || len(lent[0].scenario.Steps) > len(s.best.Steps) {
		return false
	}
	s.patience, s.screen, s.confirm = patienceFor(lent[0]), once, twice
	return s.adopt(ctx, lent[0], thrice)
}

// retreat goes back to the shortest candidate that has never held, and that clears a higher bar.
func (s *shrinker) retreat(ctx context.Context) bool {
	s.confirm = strict
	ctx, cancel := s.searching(ctx, 1)
	defer cancel()
	return slices.ContainsFunc(s.book.unbeaten(s.goal), func(t trial) bool {
		return pinsIn(t.scenario) == pinsIn(s.best) && s.adopt(ctx, t, strict)
	})
}

// adopt makes a scenario of the logbook the best, if it clears the bar.
func (s *shrinker) adopt(ctx context.Context, t trial, b bar) bool {
	best, from := s.best, s.from
	s.best, s.from = t.scenario, t.from
	if s.try(ctx, []*scenario.Scenario{t.scenario}, b)[0] {
		return true
	}
	s.best, s.from = best, from
	return false
}

// calibrate learns how often the best fails, and makes it fail every time if it can.
// If it never does, the steps that came after the proof are put back.
func (s *shrinker) calibrate(ctx context.Context, whole *scenario.Scenario) error {
	for {
		s.Status(fmt.Sprintf("shrinking %s: running it as it is", s.best.Name))
		var hasty bool
		var probe sync.WaitGroup
		if s.seen().proof != nil {
			probe.Go(func() { hasty = s.needsHaste(ctx) })
		}
		results, traces := s.trace(ctx, s.best)
		probe.Wait()
		t := s.seen()
		s.patience = patienceFor(t)
		if hasty {
			t.runs++
		}
		s.screen, s.confirm = barsFor(t.rate())
		// Holds may bring back a failure that was seen only once, so they are tried before more of the same.
		if t.hits < t.runs && t.proof != nil && s.pin(ctx, traces) {
			return nil
		}
		switch n := len(results); {
		case t.hits > 0:
			return nil
		case n > 0 && judge.Doubtful(results) == n:
			return errors.New(results[n-1].Cause)
		case len(s.best.Steps) < len(whole.Steps):
			s.best = whole
		case t.runs >= rateRuns || ctx.Err() != nil:
			return errors.Join(fmt.Errorf("%w, %d times", ErrNotReproduced, t.runs), context.Cause(ctx))
		}
	}
}

// needsHaste reports whether the best holds with a gap before its cause. If so it is a race, however often it is won here.
func (s *shrinker) needsHaste(ctx context.Context) bool {
	job := s.job(s.best)
	job.Gaps = map[int]time.Duration{min(causeIn(s.seen().proof, len(s.best.Steps)), len(s.best.Steps)-1): gap}
	r := s.run(ctx, job)
	defer discard(r)
	return r.Cause == "" && !r.Shows(s.goal)
}

// trace runs a scenario with every operation recorded.
func (s *shrinker) trace(ctx context.Context, sc *scenario.Scenario) (results []*judge.Result, traces []*history.History) {
	job := s.job(sc)
	job.Trace = world.EveryNode
	results = s.repeat(ctx, job, firstRuns)
	if findings := (triage.Search{Results: results}).Findings(); s.goal == "" && len(findings) > 0 {
		s.goal = findings[0].Signature
	}
	for _, r := range results {
		// A run that broke is no sign of a race.
		s.note(sc, r, r.Cause == "" || r.Shows(s.goal))
		traces = append(traces, historyOf(r))
		discard(r)
	}
	return results, traces
}
