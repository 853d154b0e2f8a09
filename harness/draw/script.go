// Package draw makes the random scenarios of a soak. A suite's Workload adds work and observations to a [Script], and
// the script adds the faults.
package draw

import (
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/aftershock/aftershock/harness/internal/faults"
	"github.com/aftershock/aftershock/harness/step"
)

// A Script is a scenario while it is being drawn. A workload takes all its choices from it.
type Script struct {
	*rand.Rand
	choices []faults.Choice
	plot    Plot
	steps   []step.Step
	windows []window
	// last are the steps that follow all the work.
	last []step.Step
	// had are the effects of all its faults so far, and traps counts their names.
	had   step.Effect
	traps int
	// rare is the chance of each less usual argument, which differs from run to run.
	rare float64
}

// A window is a fault that is in force, and the steps that will end it.
type window struct {
	fault   step.Step
	end     []step.Step
	effects step.Effect
	role    string
}

// Steps draws one scenario. It is for the harness, which knows the faults that fit a target. A test has harness.Draw.
func Steps(r *rand.Rand, choices []faults.Choice, workload func(*Script)) []step.Step {
	s := &Script{Rand: r, choices: choices}
	s.rare = Pick(s, 0.05, 0.3)
	workload(s)
	return append(s.steps, s.last...)
}

// Pick returns one of its arguments. Repeat one to favour it.
func Pick[T any](s *Script, from ...T) T { return from[s.IntN(len(from))] }

// Move takes any name from one list to another, and returns it.
func (s *Script) Move(from, to *[]string) string {
	i := s.IntN(len(*from))
	name := (*from)[i]
	*from, *to = slices.Delete(*from, i, i+1), append(*to, name)
	return name
}

// Chance is true with the probability p.
func (s *Script) Chance(p float64) bool { return s.Float64() < p }

// Rarely is true when a less usual argument is called for.
func (s *Script) Rarely() bool { return s.Chance(s.rare) }

// Add appends steps.
func (s *Script) Add(steps ...step.Step) { s.steps = append(s.steps, steps...) }

// Await appends a wait, unless the last step is the same one.
func (s *Script) Await(wait step.Step) {
	if len(s.steps) == 0 || !reflect.DeepEqual(s.steps[len(s.steps)-1], wait) {
		s.Add(wait)
	}
}

// Inject adds a fault that is a part of an observation, such as a cut link. It lasts until Cure adds its end.
func (s *Script) Inject(fault, end step.Step) {
	s.Add(fault)
	effects := faults.RowOf(fault.Verb()).Effects
	s.windows = append(s.windows, window{fault: fault, end: []step.Step{end}, effects: effects})
}

// Cure ends the faults in force, in any order.
func (s *Script) Cure() {
	for len(s.windows) > 0 {
		s.close(Pick(s, s.windows...))
	}
}

// close ends a fault, and with it any that the same steps end.
func (s *Script) close(w window) {
	s.Add(w.end...)
	s.windows = slices.DeleteFunc(s.windows, w.endsAs)
}

func (w window) endsAs(other window) bool { return reflect.DeepEqual(w.end, other.end) }

// InForce returns the faults that have not been cured, oldest first.
func (s *Script) InForce() (all []step.Step) {
	for _, w := range s.windows {
		all = append(all, w.fault)
	}
	return all
}

// Under reports whether a fault in force has any of the effects. Given roles, it asks only about the faults of those.
func (s *Script) Under(effects step.Effect, roles ...string) bool {
	return slices.ContainsFunc(s.windows, func(w window) bool {
		return w.effects&effects != 0 && (len(roles) == 0 || slices.Contains(roles, w.role))
	})
}
