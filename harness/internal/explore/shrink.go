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
)

// ErrNotReproduced says that there was nothing to shrink.
var ErrNotReproduced = errors.New("it did not fail when run again")

// Shrunk is a fixture that is ready to commit.
type Shrunk struct {
	Scenario *scenario.Scenario
	// Reproduced of the Results violate the invariant. Only one such keeps its directory.
	Results    []*judge.Result
	Reproduced int
	// Minimal is set if the search ended because nothing more could be taken away.
	Minimal bool
}

type shrinker struct {
	*Lab
	invariant string
	best      *scenario.Scenario
	// A candidate is accepted if it fails needed times within tries runs.
	needed, tries int
	// limit ends the run of a candidate that has lost what its waits wait for.
	limit time.Duration
	tried map[string]bool
}

// Shrink takes steps and arguments away while an invariant is still violated: the
// named one, or else the one that fails most often. It aims to end within the
// budget, and gives the best that it has when ctx ends.
func (l *Lab) Shrink(ctx context.Context, sc *scenario.Scenario, invariant string, budget time.Duration) (Shrunk, error) {
	began := time.Now()
	start := withSteps(sc, sc.Steps)
	start.Reproduces = nil
	s := &shrinker{Lab: l, invariant: invariant, best: start, tried: map[string]bool{}}
	typical, err := s.calibrate(ctx)
	if err != nil {
		return Shrunk{}, err
	}
	measuring := typical * time.Duration((rateRuns+l.Width-1)/l.Width)
	search, cancel := context.WithDeadline(ctx, began.Add(max(budget-measuring, budget/2)))
	defer cancel()
	s.removeSteps(search)
	for s.simplifySteps(search) && s.removeSteps(search) {
	}
	minimal := search.Err() == nil
	shrunk := s.measure(ctx, len(sc.Steps))
	shrunk.Minimal = minimal
	return shrunk, nil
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

// calibrate learns how often the scenario fails, and returns how long a run takes.
func (s *shrinker) calibrate(ctx context.Context) (time.Duration, error) {
	var results []*judge.Result
	defer func() {
		for _, r := range results {
			discard(r)
		}
	}()
	for len(s.failures(results)) == 0 {
		if len(results) >= rateRuns || ctx.Err() != nil || len(results) > 0 && Inconclusive(results) == len(results) {
			if n := len(results); n > 0 && results[n-1].Cause != "" {
				return 0, errors.New(results[n-1].Cause)
			}
			return 0, errors.Join(fmt.Errorf("%w, %d times", ErrNotReproduced, len(results)), context.Cause(ctx))
		}
		s.Status(fmt.Sprintf("shrinking %s: running it as it is", s.best.Name))
		results = append(results, s.repeat(ctx, s.job(s.best), firstRuns)...)
		if groups := Groups(results); s.invariant == "" && len(groups) > 0 {
			s.invariant = groups[0].Invariants[0]
		}
	}

	// What always fails must not be traded for something shorter that fails only
	// sometimes. What fails sometimes gets tries enough to show nine times in ten.
	s.needed, s.tries = 2, 2
	if rate := float64(len(s.failures(results))) / float64(len(results)); rate < 1 {
		s.needed, s.tries = 1, min(int(math.Ceil(math.Log(0.1)/math.Log(1-rate))), maxTries)
	}
	var slowest float64
	for _, r := range results {
		slowest = max(slowest, r.Seconds)
	}
	typical := time.Duration(slowest * float64(time.Second))
	s.limit = 2*typical + 5*time.Second
	return typical, nil
}

// removeSteps takes away halves, then quarters and so on, and then single steps until none can go.
func (s *shrinker) removeSteps(ctx context.Context) (changed bool) {
	for size := max(len(s.best.Steps)/2, 1); ctx.Err() == nil; {
		var candidates []*scenario.Scenario
		// Later steps first: nothing depends on them.
		for end := len(s.best.Steps); end > 0; end -= size {
			candidates = append(candidates, withSteps(s.best, slices.Delete(slices.Clone(s.best.Steps), max(end-size, 0), end)))
		}
		switch {
		case s.adopt(ctx, candidates):
			changed, size = true, max(min(size, len(s.best.Steps)/2), 1)
		case size == 1:
			return changed
		default:
			size /= 2
		}
	}
	return changed
}

func (s *shrinker) simplifySteps(ctx context.Context) (changed bool) {
	for i := 0; i < len(s.best.Steps); {
		var candidates []*scenario.Scenario
		for _, step := range simpler(s.best.Steps[i].Step) {
			steps := slices.Clone(s.best.Steps)
			steps[i].Step = step
			candidates = append(candidates, withSteps(s.best, steps))
		}
		if s.adopt(ctx, candidates) {
			changed = true
		} else {
			i++
		}
	}
	return changed
}

// adopt makes the first candidate that still fails the best, trying several at a time.
func (s *shrinker) adopt(ctx context.Context, candidates []*scenario.Scenario) bool {
	for len(candidates) > 0 && ctx.Err() == nil {
		var batch []*scenario.Scenario
		for ; len(candidates) > 0 && len(batch) < s.Width; candidates = candidates[1:] {
			sc := runnable(s.Subject, candidates[0])
			if text := string(scenario.Format(sc)); !s.tried[text] {
				s.tried[text] = true
				batch = append(batch, sc)
			}
		}
		s.Status(fmt.Sprintf("shrinking %s: %d steps, %d candidates tried", s.best.Name, len(s.best.Steps), len(s.tried)))
		fails := make([]bool, len(batch))
		var runs sync.WaitGroup
		for i, sc := range batch {
			runs.Go(func() { fails[i] = s.fails(ctx, sc) })
		}
		runs.Wait()
		if i := slices.Index(fails, true); i >= 0 {
			s.best = batch[i]
			return true
		}
	}
	return false
}

func (s *shrinker) fails(ctx context.Context, sc *scenario.Scenario) bool {
	needed := s.needed
	for left := s.tries; needed > 0 && left >= needed && ctx.Err() == nil; left-- {
		bounded, cancel := context.WithTimeout(ctx, s.limit)
		r := s.Run(bounded, s.job(sc))
		cancel()
		discard(r)
		if slices.Contains(r.Violated, s.invariant) {
			needed--
		}
	}
	return needed == 0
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

	says := &scenario.Reproduces{Defects: s.Defects, Violates: []string{s.invariant}}
	for _, inv := range s.Subject.Suite.Invariants {
		violates := func(r *judge.Result) bool { return slices.Contains(r.Violated, inv.Name) }
		if inv.Name != s.invariant && slices.ContainsFunc(results, violates) {
			says.MayViolate = append(says.MayViolate, inv.Name)
		}
	}
	sc.Reproduces = says
	sc.Summary = strings.TrimSpace(fmt.Sprintf("%s Shrunk from %d steps; it violated %s in %d of %d runs.", sc.Summary, from, s.invariant, len(failures), len(results)))
	return Shrunk{Scenario: sc, Results: results, Reproduced: len(failures)}
}
