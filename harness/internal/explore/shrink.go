package explore

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/runner"
	"github.com/aftershock/aftershock/harness/internal/scenario"
)

const (
	// firstRuns tell whether a scenario fails always or only sometimes, and rateRuns how often the result does.
	firstRuns, rateRuns = 3, 10
	// maxTries bounds the runs spent on one candidate of a failure that shows only sometimes.
	maxTries = 6
	// strictRuns is how often a candidate must fail once a lower bar has let a race through.
	strictRuns = 6
)

// ErrNotReproduced says that there was nothing to shrink.
var ErrNotReproduced = errors.New("it did not fail when run again")

// Shrunk is a fixture that is ready to commit.
type Shrunk struct {
	Scenario *scenario.Scenario
	// Reproduced of the Results violate the invariant. Only one such keeps its directory.
	Results    []*judge.Result
	Reproduced int
	// Doubt is why verify would call such a run inconclusive, if it would.
	Doubt string
	// Minimal is set if the search ended because nothing more could be taken away.
	Minimal bool
}

type shrinker struct {
	*Lab
	invariant string
	best      *scenario.Scenario
	// earlier holds each former best, the longest first.
	earlier []*scenario.Scenario
	// sure is set if the scenario failed every time.
	sure bool
	// An edit by itself must clear screen. Single steps and arguments that go together must clear confirm.
	screen, confirm bar
	// seen is how the best ran.
	seen trial
	// patience is well above the slowest step, and ends the wait of a candidate that has lost what it waits for.
	patience time.Duration
	tried    map[string]trial
	// The search ends at deadline, less the time that the result needs for measuring. cutShort says that it did.
	deadline time.Time
	cutShort bool
}

// Shrink takes steps and arguments away while an invariant is still violated: the
// named one, or else the one that fails most often. It aims to end within the
// budget, and gives the best that it has when ctx ends.
func (l *Lab) Shrink(ctx context.Context, sc *scenario.Scenario, invariant string, budget time.Duration) (Shrunk, error) {
	start := withSteps(sc, sc.Steps)
	start.Reproduces = nil
	s := &shrinker{Lab: l, invariant: invariant, best: start, tried: map[string]trial{}, deadline: time.Now().Add(budget)}
	if err := s.calibrate(ctx); err != nil {
		return Shrunk{}, err
	}
	for {
		s.reduce(ctx)
		shrunk := s.measure(ctx, len(sc.Steps))
		shrunk.Minimal = !s.cutShort
		if !s.sure || shrunk.Reproduced == len(shrunk.Results) || !s.retreat(ctx) {
			return shrunk, nil
		}
		for _, r := range shrunk.Results {
			discard(r)
		}
	}
}

// searching returns a context that ends when it is time to measure the best so far.
func (s *shrinker) searching(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithDeadline(ctx, s.deadline.Add(-s.seen.took*time.Duration((rateRuns+s.Width-1)/s.Width)))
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

func (s *shrinker) failures(results []*judge.Result) []*judge.Result {
	return slices.DeleteFunc(slices.Clone(results), func(r *judge.Result) bool { return !slices.Contains(r.Violated, s.invariant) })
}

// calibrate learns how often the scenario fails, and how long it and its steps take.
func (s *shrinker) calibrate(ctx context.Context) error {
	var results []*judge.Result
	defer func() {
		for _, r := range results {
			discard(r)
		}
	}()
	for len(s.failures(results)) == 0 {
		if len(results) >= rateRuns || ctx.Err() != nil || len(results) > 0 && Inconclusive(results) == len(results) {
			if n := len(results); n > 0 && results[n-1].Cause != "" {
				return errors.New(results[n-1].Cause)
			}
			return errors.Join(fmt.Errorf("%w, %d times", ErrNotReproduced, len(results)), context.Cause(ctx))
		}
		s.Status(fmt.Sprintf("shrinking %s: running it as it is", s.best.Name))
		results = append(results, s.repeat(ctx, s.job(s.best), firstRuns)...)
		if groups := Groups(results); s.invariant == "" && len(groups) > 0 {
			s.invariant = groups[0].Invariants[0]
		}
	}

	// What always fails must not be traded for something shorter that fails only
	// sometimes. What fails sometimes gets tries enough to show nine times in ten.
	rate := float64(len(s.failures(results))) / float64(len(results))
	s.sure, s.screen, s.confirm = rate == 1, bar{needed: 1, tries: 1}, bar{needed: 2, tries: 2}
	if !s.sure {
		s.screen.tries = min(int(math.Ceil(math.Log(0.1)/math.Log(1-rate))), maxTries)
		s.confirm = s.screen
	}
	for _, r := range results {
		s.patience = max(s.patience, slowestStep(s.seen.observe(r))*3/2+time.Second)
	}
	return nil
}

// retreat goes back to the shortest earlier scenario that clears a higher bar. It is
// for a sure failure that has become a race, because a step that it waited on is gone.
func (s *shrinker) retreat(ctx context.Context) bool {
	s.confirm = bar{needed: strictRuns, tries: strictRuns}
	s.tried[text(s.best)] = trial{}
	ctx, cancel := s.searching(ctx)
	defer cancel()
	for i := len(s.earlier) - 1; i >= 0; i-- {
		if s.try(ctx, s.earlier[i:i+1], s.confirm)[0] {
			s.earlier, s.best = s.earlier[:i], s.earlier[i]
			s.seen = s.tried[text(s.best)]
			return true
		}
	}
	return false
}

// measure runs the result as a fixture, and writes into it what it then violates and how often.
func (s *shrinker) measure(ctx context.Context, from int) Shrunk {
	s.Status(fmt.Sprintf("shrinking %s: measuring the result", s.best.Name))
	sc := withSteps(s.best, s.best.Steps)
	sc.Name = s.invariant + "-" + sc.Name
	job := s.job(sc)
	job.Generated = false
	results := s.repeat(ctx, job, rateRuns)
	failures := s.failures(results)
	for _, r := range results {
		if len(failures) == 0 || r != failures[0] {
			discard(r)
		}
	}
	var doubt string
	if ctx.Err() != nil {
		// Runs that were cut short say nothing of the rate.
		results, failures = nil, nil
	} else if i := slices.IndexFunc(failures, func(r *judge.Result) bool { return r.Cause != "" }); i >= 0 {
		doubt = failures[i].Cause
	}

	says := &scenario.Reproduces{Defects: s.Defects, Violates: []string{s.invariant}}
	for _, inv := range s.Subject.Suite.Invariants {
		violates := func(r *judge.Result) bool { return slices.Contains(r.Violated, inv.Name) }
		if inv.Name != s.invariant && slices.ContainsFunc(results, violates) {
			says.MayViolate = append(says.MayViolate, inv.Name)
		}
	}
	sc.Reproduces = says
	shrunk := Shrunk{Scenario: sc, Results: results, Reproduced: len(failures), Doubt: doubt}
	sc.Summary = strings.TrimSpace(fmt.Sprintf("%s Shrunk from %d steps; %s.", sc.Summary, from, shrunk.Rate()))
	return shrunk
}

// Rate says how often the fixture failed.
func (s Shrunk) Rate() string {
	if len(s.Results) == 0 {
		return "its rate was not measured"
	}
	return fmt.Sprintf("it violated %s in %d of %d runs", s.Scenario.Reproduces.Violates[0], s.Reproduced, len(s.Results))
}
