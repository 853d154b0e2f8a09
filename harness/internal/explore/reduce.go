package explore

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/aftershock/aftershock/harness/internal/runner"
	"github.com/aftershock/aftershock/harness/internal/scenario"
)

// firstPieces is how many pieces a scenario is first cut into. A bug's few steps
// are spread over a generated scenario, so a whole half can seldom go.
const firstPieces = 6

// smallPiece is the size from which pieces are also cut from within a fault.
const smallPiece = 2

// An edit puts step, or nothing if that is nil, in the place of the steps from up to to.
type edit struct {
	from, to int
	step     scenario.Step
}

// A bar is what a candidate must clear: it has to fail needed times within tries runs.
type bar struct{ needed, tries int }

// onceIsEnough is true of a bar that any candidate has cleared which cleared another.
func (b bar) onceIsEnough() bool { return b.needed == 1 }

// reduce takes away pieces, then single steps, then arguments, until nothing more can go.
func (s *shrinker) reduce(ctx context.Context) {
	for size := (len(s.best.Steps) + firstPieces - 1) / firstPieces; size > 1; size /= 2 {
		s.round(ctx, s.removals(size), s.screen)
	}
	for s.round(ctx, s.removals(1), s.confirm) || s.round(ctx, s.simplifications(), s.confirm) {
	}
}

// removals lists later steps first: nothing depends on them. A large piece grows until it
// begins where no fault is in force, so that a fault and its healing go together.
func (s *shrinker) removals(size int) (edits []edit) {
	for to := len(s.best.Steps); to > 0; {
		from := max(to-size, 0)
		for size > smallPiece && from > 0 && s.seen.midFault[from] {
			from--
		}
		edits, to = append(edits, edit{from: from, to: to}), from
	}
	return edits
}

func (s *shrinker) simplifications() (edits []edit) {
	for i, line := range s.best.Steps {
		for _, step := range simpler(line.Step) {
			edits = append(edits, edit{from: i, to: i + 1, step: step})
		}
	}
	return edits
}

func (s *shrinker) edited(edits ...edit) *scenario.Scenario {
	steps := slices.Clone(s.best.Steps)
	for _, e := range edits {
		for i := e.from; i < e.to; i++ {
			steps[i].Step = e.step
		}
	}
	return runnable(s.Subject, withSteps(s.best, slices.DeleteFunc(steps, func(l scenario.Line) bool { return l.Step == nil })))
}

// round tries each edit alone, all side by side, and then makes as many as it can of those that did no harm.
func (s *shrinker) round(ctx context.Context, edits []edit, b bar) (changed bool) {
	ctx, cancel := s.searching(ctx)
	defer cancel()
	defer func() { s.cutShort = s.cutShort || ctx.Err() != nil }()
	var alone []*scenario.Scenario
	for _, e := range edits {
		alone = append(alone, s.edited(e))
	}
	var harmless []edit
	for i, cleared := range s.try(ctx, alone, s.screen) {
		if cleared && !slices.ContainsFunc(harmless, func(e edit) bool { return e.from == edits[i].from }) {
			harmless = append(harmless, edits[i])
		}
	}

	// Edits that are harmless alone may not be together: either of two reboots can go, but not both.
	var taken []edit
	for len(harmless) > 0 && ctx.Err() == nil {
		var counts []int
		var together []*scenario.Scenario
		for n := len(harmless); n > 0; n /= 2 {
			counts, together = append(counts, n), append(together, s.edited(slices.Concat(taken, harmless[:n])...))
		}
		if i := slices.Index(s.try(ctx, together, b), true); i >= 0 {
			taken, harmless = append(taken, harmless[:counts[i]]...), harmless[counts[i]:]
		} else {
			harmless = harmless[1:]
		}
	}
	// With no time left to try them together, one is sure.
	if len(taken) == 0 && len(harmless) > 0 && b.onceIsEnough() {
		taken = harmless[:1]
	}
	if len(taken) == 0 {
		return false
	}
	s.earlier, s.best = append(s.earlier, s.best), s.edited(taken...)
	s.seen = s.tried[text(s.best)]
	return true
}

// try reports which candidates clear the bar. One that has once missed is not run again.
func (s *shrinker) try(ctx context.Context, candidates []*scenario.Scenario, b bar) []bool {
	cleared := make([]bool, len(candidates))
	var open []int
	for i, sc := range candidates {
		if earlier, known := s.tried[text(sc)]; known && (!earlier.cleared || b.onceIsEnough()) {
			cleared[i] = earlier.cleared
		} else {
			open = append(open, i)
		}
	}
	var mu sync.Mutex
	runner.Each(ctx, s.Width, slices.Values(open), func(i int) {
		t := s.clears(ctx, candidates[i], b)
		mu.Lock()
		defer mu.Unlock()
		if cleared[i] = t.cleared; t.cleared || ctx.Err() == nil {
			s.tried[text(candidates[i])] = t
		}
		s.Status(fmt.Sprintf("shrinking %s: %d steps, %d candidates tried", s.best.Name, len(s.best.Steps), len(s.tried)))
	})
	return cleared
}

func text(sc *scenario.Scenario) string { return string(scenario.Format(sc)) }

func (s *shrinker) clears(ctx context.Context, sc *scenario.Scenario, b bar) (t trial) {
	job := s.job(sc)
	job.Patience, job.Limit = s.patience, 2*(s.seen.took+s.patience)
	for ; b.needed > 0 && b.tries >= b.needed && ctx.Err() == nil; b.tries-- {
		r := s.Run(ctx, job)
		if slices.Contains(r.Violated, s.invariant) {
			b.needed--
			t.observe(r)
		}
		discard(r)
	}
	t.cleared = b.needed == 0
	return t
}
