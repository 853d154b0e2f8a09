package explore

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/rundir"
	"github.com/aftershock/aftershock/harness/internal/scenario"
)

// Shrunk is a fixture that is ready to commit.
type Shrunk struct {
	// Scenario was made of From, and shows Goal.
	Scenario, From *scenario.Scenario
	Goal           string
	// Reproduced of the Results show the goal. Only one such keeps its directory, which is Dir.
	Results    []*judge.Result
	Reproduced int
	Dir        string
	// Took is the time that it all took, to the second, and Made the number of runs.
	Took time.Duration
	Made int
	// Doubt is why verify would call such a run inconclusive, if it would.
	Doubt string
	// Minimal is set if the search ended because nothing more could be taken away.
	Minimal bool
}

// Rate says how often the fixture failed.
func (s Shrunk) Rate() string {
	if len(s.Results) == 0 {
		return "its rate was not measured"
	}
	return fmt.Sprintf("it violated %s in %d of %d runs", s.Goal, s.Reproduced, len(s.Results))
}

// asFixture names a scenario for its goal, and writes into it what its runs violated.
func (l *Lab) asFixture(sc *scenario.Scenario, goal string, results []*judge.Result) *scenario.Scenario {
	sc, invariant := withSteps(sc, sc.Steps), surest(goal, results)
	sc.Name = rundir.Slug(goal)
	sc.Reproduces = &scenario.Reproduces{Defects: l.Defects, Violates: []string{invariant}}
	var others []string
	for _, r := range results {
		others = append(others, r.Violated...)
	}
	slices.Sort(others)
	sc.Reproduces.MayViolate = slices.DeleteFunc(slices.Compact(others), func(name string) bool { return name == invariant })
	return sc
}

// surest returns the invariant that most runs violated with a signature.
func surest(signature string, results []*judge.Result) string {
	best, runs := judge.InvariantOf(signature), map[string]int{}
	for _, r := range results {
		if !r.Shows(signature) {
			continue
		}
		for _, name := range r.Invariants(signature) {
			runs[name]++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(runs)) {
		if runs[name] > runs[best] {
			best = name
		}
	}
	return best
}

// rate runs the best as a fixture, and keeps the directory of one run that shows the goal.
// If it became the fixture of another goal and showed this one in all those runs, they will do.
func (s *shrinker) rate(ctx context.Context) []*judge.Result {
	misses := func(r *judge.Result) bool { return !r.Shows(s.goal) }
	if results := s.seen().measured; len(results) > 0 && !slices.ContainsFunc(results, misses) {
		return results
	}
	s.Status(fmt.Sprintf("shrinking %s: measuring the result", s.best.Name))
	job := s.job(s.asFixture(s.best, s.goal, nil))
	// A run that has lost the race may wait for long. Hurrying it can only lower the rate.
	job.Generated, job.Patience = false, 3*s.patience
	results, kept := s.repeat(ctx, job, rateRuns), false
	for _, r := range results {
		s.note(s.best, r, true)
		if kept || misses(r) {
			discard(r)
		}
		kept = kept || !misses(r)
	}
	return results
}

// measure makes a fixture of the best, and writes into it what it violates and how often.
func (s *shrinker) measure(ctx context.Context) Shrunk {
	from := s.from
	shrunk := Shrunk{From: from, Goal: s.goal, Results: s.rate(ctx), Minimal: !s.cutShort}
	for _, r := range shrunk.Results {
		if r.Shows(s.goal) {
			shrunk.Reproduced++
			shrunk.Doubt, shrunk.Dir = cmp.Or(shrunk.Doubt, r.Cause), cmp.Or(shrunk.Dir, r.Dir)
		}
	}
	shrunk.Scenario = s.asFixture(s.best, s.goal, shrunk.Results)
	if ctx.Err() != nil {
		// Runs that were cut short say nothing of the rate.
		shrunk.Results, shrunk.Reproduced, shrunk.Doubt = nil, 0, ""
	}
	summary := fmt.Sprintf("%s Shrunk from the %d steps of %s; %s.", from.Summary, len(from.Steps), from.Name, shrunk.Rate())
	shrunk.Scenario.Summary = strings.TrimSpace(summary)
	return shrunk
}
