package explore

import (
	"context"
	"slices"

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

// reduce takes away pieces, then single steps, then arguments, until nothing more can go.
func (s *shrinker) reduce(ctx context.Context) {
	s.round(ctx, slices.Concat(s.suspects(), s.bystanders()), s.screen)
	for size := (len(s.best.Steps) + firstPieces - 1) / firstPieces; size > 1; size /= 2 {
		s.pinIfShorter(ctx)
		s.round(ctx, s.removals(size), s.screen)
	}
	s.pinIfShorter(ctx)
	for s.round(ctx, s.removals(1), s.confirm) {
	}
	for s.round(ctx, s.simplifications(), s.confirm) {
	}
	if s.cutShort {
		// There is no time to try these, and with them the result would be no fixture.
		s.best = s.edited(s.suspects()...)
	}
}

// pinIfShorter tries holds again on a race that has lost a third of its steps. Each run then tells more.
func (s *shrinker) pinIfShorter(ctx context.Context) {
	if !s.screen.sure() && 3*len(s.best.Steps) <= 2*s.pinnedAt {
		s.pin(ctx, nil)
	}
}

// bystanders lists the boldest removals, whose runs cost least: what comes after the cause, since the audit
// looks too, and all from the first fault up to one of the last stretches with none before the cause.
func (s *shrinker) bystanders() (edits []edit) {
	mid, steps := s.seen().midFault, len(s.best.Steps)
	cause := causeIn(s.seen().proof, steps)
	if steps <= short {
		return nil
	}
	if cause+1 < steps {
		edits = append(edits, edit{from: cause + 1, to: steps})
	}
	first := 0
	for first < cause && !mid[first+1] {
		first++
	}
	for to := cause - 1; to > first+smallPiece && len(edits) < firstPieces-1; to-- {
		if !mid[to] && mid[to-1] {
			edits = append(edits, edit{from: first, to: to})
		}
	}
	return edits
}

// suspects lists the removals that a failing run suggests: all that came after the proof, and each
// step that did nothing, which verify would not let pass.
func (s *shrinker) suspects() (edits []edit) {
	kept := len(untilProof(s.best, s.seen().proof).Steps)
	if kept < len(s.best.Steps) {
		edits = append(edits, edit{from: kept, to: len(s.best.Steps)})
	}
	for i := range kept {
		if s.seen().idle[i] {
			edits = append(edits, edit{from: i, to: i + 1})
		}
	}
	return edits
}

// removals lists later steps first: nothing depends on them. A large piece grows until it
// begins where no fault is in force, so that a fault and its healing go together.
func (s *shrinker) removals(size int) (edits []edit) {
	for to := len(s.best.Steps); to > 0; {
		from := max(to-size, 0)
		for size > smallPiece && from > 0 && s.seen().midFault[from] {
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

// edited changes no step of a pin: without it the failure would rest on timing again, however often it showed.
func (s *shrinker) edited(edits ...edit) *scenario.Scenario {
	steps := slices.Clone(s.best.Steps)
	for _, e := range edits {
		for i := e.from; i < e.to; i++ {
			if !isPin(steps[i]) {
				steps[i].Step = e.step
			}
		}
	}
	steps = slices.DeleteFunc(steps, func(l scenario.Line) bool { return l.Step == nil })
	sc, _ := runnable(s.Subject, withSteps(s.best, steps))
	return sc
}

// round tries each edit alone, all side by side, and then makes as many as it can of those that did no harm.
func (s *shrinker) round(ctx context.Context, edits []edit, b bar) (changed bool) {
	// A second measurement is due if the first shows that a sure failure has become a race.
	ctx, cancel := s.searching(ctx, 2)
	defer cancel()
	defer func() { s.cutShort = s.cutShort || ctx.Err() != nil }()
	edits = slices.DeleteFunc(edits, func(e edit) bool { return key(s.edited(e)) == key(s.best) })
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
		if s.try(ctx, together[:1], b)[0] {
			taken, harmless = append(taken, harmless...), nil
		} else if i := slices.Index(s.try(ctx, together, b), true); i >= 0 {
			taken, harmless = append(taken, harmless[:counts[i]]...), harmless[counts[i]:]
		} else {
			harmless = harmless[1:]
		}
	}
	// With no time left to try them together, one is sure.
	if len(taken) == 0 && len(harmless) > 0 && b == s.screen {
		taken = harmless[:1]
	}
	if len(taken) == 0 {
		return false
	}
	s.best = s.edited(taken...)
	return true
}
