package explore

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/runner"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/step"
)

const (
	// gap is a pause that outlasts a burst.
	gap = 300 * time.Millisecond
	// arrival is the time that a step's effect gets to reach a node whose operation is held.
	arrival = 200 * time.Millisecond
	// maxPins bounds the search for a hold, which would otherwise take the time of the search for fewer steps.
	maxPins = 48
	// short is the number of steps up to which a run costs little more than its start.
	short = 20
	// stepsOfPin are its hold, the wait for the catch, the time of arrival and the release.
	stepsOfPin = 4
)

// A pin turns an overlap that came by chance into one that must come. Its hold is set before
// step from, has caught the operation before step caught, and is released before step released.
type pin struct {
	from, caught, released int
	lane                   string
	// hold has no name yet.
	hold scenario.Step
	// repeats, if set, is the number from 1 of a step that is made again just after the hold, to bring the operation about.
	repeats int
	// doubt is the less, the more the history speaks for it.
	doubt int
}

// pin looks for a further hold with which the best fails every time, and reports whether it found one.
// It makes traced runs of the best if it is given none.
func (s *shrinker) pin(ctx context.Context, traces []*history.History) bool {
	return s.pinAfresh(ctx, s.best, s.seen().proof, traces)
}

// repin looks for a hold in place of those of the best, which have turned out not to force the race.
func (s *shrinker) repin(ctx context.Context) bool {
	var proof []int
	for _, i := range s.seen().proof {
		proof = append(proof, i-pinsIn(withSteps(s.best, s.best.Steps[:min(max(i, 0), len(s.best.Steps))])))
	}
	return pinsIn(s.best) > 0 && s.pinAfresh(ctx, withSteps(s.best, slices.DeleteFunc(slices.Clone(s.best.Steps), isPin)), proof, nil)
}

func (s *shrinker) pinAfresh(ctx context.Context, base *scenario.Scenario, proof []int, traces []*history.History) bool {
	if base = untilProof(base, proof); s.pinned[key(base)] || s.cutShort {
		return false
	}
	s.pinned[key(base)], s.pinnedAt = true, len(base.Steps)
	// The longer a scenario, the more each try costs, and the more time must be left for taking steps away.
	share := time.Until(s.deadline) / 2
	if len(base.Steps) > short {
		share /= 3
	}
	ctx, cancel := context.WithTimeout(ctx, time.Until(s.deadline)/2)
	defer cancel()
	s.Status(fmt.Sprintf("shrinking %s: looking for what overlapped", s.best.Name))
	if traces == nil {
		_, traces = s.trace(ctx, base)
	}

	var all [][]pin
	for _, h := range traces {
		t := newTrace(h, len(base.Steps), proof)
		all = append(all, slices.Concat(t.provoked(), t.observed()))
	}
	// One that has never failed again cannot be made shorter first.
	enough := func(began time.Time) bool { return s.seen().hits > 0 && time.Since(began) > share }
	candidates := func(yield func(*scenario.Scenario) bool) {
		began := time.Now()
		for _, sc := range likeliest(all, base) {
			if enough(began) || !yield(sc) {
				return
			}
		}
	}
	sure := thrice
	if len(base.Steps) <= short {
		sure = strict
	}
	var found atomic.Pointer[scenario.Scenario]
	runner.Each(ctx, s.Width, candidates, func(sc *scenario.Scenario) {
		one := []*scenario.Scenario{sc}
		if s.try(ctx, one, once)[0] && s.try(ctx, one, sure)[0] && found.CompareAndSwap(nil, sc) {
			cancel()
		}
	})
	if found.Load() == nil {
		return false
	}
	s.best, s.screen = found.Load(), once
	if s.confirm != strict {
		s.confirm = twice
	}
	return true
}

// likeliest puts the pins of some runs into a scenario, in the order in which to try them. Each run that lacks a pin
// counts against it. So does each try of the same lane at the same step, so that one wrong guess cannot take all the time.
func likeliest(runs [][]pin, base *scenario.Scenario) (candidates []*scenario.Scenario) {
	type guess struct {
		lane            string
		caught, repeats int
	}
	var all []pin
	for _, pins := range runs {
		for _, p := range pins {
			for _, other := range runs {
				if !slices.ContainsFunc(other, func(o pin) bool { return o.hold == p.hold && o.caught == p.caught && o.repeats == p.repeats }) {
					p.doubt += 2
				}
			}
			all = append(all, p)
		}
	}
	byDoubt := func(a, b pin) int { return a.doubt - b.doubt }
	slices.SortStableFunc(all, byDoubt)
	var distinct []pin
	listed, tries := firsts{}, map[guess]int{}
	for _, p := range all {
		if listed.is(p.from, p.caught, p.released, p.hold, p.repeats) {
			p.doubt += tries[guess{p.lane, p.caught, p.repeats}]
			tries[guess{p.lane, p.caught, p.repeats}] += 2
			distinct = append(distinct, p)
		}
	}
	slices.SortStableFunc(distinct, byDoubt)
	for _, p := range distinct[:min(len(distinct), maxPins)] {
		candidates = append(candidates, p.into(base))
	}
	return candidates
}

// pinNote marks the steps of a pin, for a fixture's reader and for a later shrink.
const pinNote = "pins a race"

func isPin(line scenario.Line) bool { return line.Note == pinNote }

// pinsIn counts the steps of a scenario that pins put there.
func pinsIn(sc *scenario.Scenario) int {
	return len(sc.Steps) - len(slices.DeleteFunc(slices.Clone(sc.Steps), isPin))
}

// gapsIn puts a gap before each pin's hold, and before each step that goes on while it has its catch.
// A pin that forces the race does not mind, and one that only came with a lucky run does.
func gapsIn(sc *scenario.Scenario) map[int]time.Duration {
	gaps, caught := map[int]time.Duration{}, 0
	for i, line := range sc.Steps {
		if !isPin(line) {
			if caught > 0 {
				gaps[i] = gap
			}
			continue
		}
		switch line.Step.(type) {
		case step.HoldDisk, step.HoldRequest:
			gaps[i] = gap
		case step.AwaitHit:
			caught++
		case step.Release:
			caught--
		}
	}
	return gaps
}

// into returns a scenario with the pin in it, under a name that no earlier pin has.
func (p pin) into(sc *scenario.Scenario) *scenario.Scenario {
	name := fmt.Sprintf("race-%d", 1+pinsIn(sc)/stepsOfPin)
	line := func(s scenario.Step) []scenario.Line { return []scenario.Line{{Step: s, Note: pinNote}} }
	return withSteps(sc, slices.Concat(
		sc.Steps[:p.from], line(named(p.hold, name)),
		sc.Steps[p.from:p.caught], sc.Steps[max(p.repeats-1, 0):p.repeats], line(step.AwaitHit{Name: name}),
		sc.Steps[p.caught:p.released], line(step.Sleep{For: arrival}), line(step.Release{Name: name}),
		sc.Steps[p.released:],
	))
}

func named(hold scenario.Step, name string) scenario.Step {
	if h, ok := hold.(step.HoldDisk); ok {
		h.Name = name
		return h
	}
	h := hold.(step.HoldRequest)
	h.Name = name
	return h
}
