// Package draw is what the suites' generators share: the shape of a random scenario, the account of which faults are
// in force, and the arguments of the faults that every suite has.
package draw

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/step"
)

// catchWait is how long a trap is given to catch the operation that it was aimed at. One that misses is only counted.
const catchWait = time.Second

// A Script is a scenario while it is being drawn.
type Script struct {
	*rand.Rand
	steps   []harness.Step
	windows []window
	traps   int
	// rare is the chance of each less usual argument, which differs from run to run.
	rare float64
}

// A window is a fault that is in force, and the step that will end it.
type window struct{ fault, cure harness.Step }

// NewScript returns an empty script that takes all its choices from r.
func NewScript(r *rand.Rand) *Script {
	s := &Script{Rand: r}
	s.rare = Pick(s, 0.05, 0.3)
	return s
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
func (s *Script) Add(steps ...harness.Step) { s.steps = append(s.steps, steps...) }

// Await appends a wait, unless the last step is the same one.
func (s *Script) Await(wait harness.Step) {
	if len(s.steps) == 0 || s.steps[len(s.steps)-1] != wait {
		s.Add(wait)
	}
}

// Steps returns the scenario so far.
func (s *Script) Steps() []harness.Step { return s.steps }

// Inject adds a fault that lasts until Cure.
func (s *Script) Inject(fault, cure harness.Step) {
	s.Add(fault)
	s.windows = append(s.windows, window{fault, cure})
}

// Cure ends the faults in force, in any order.
func (s *Script) Cure() {
	for len(s.windows) > 0 {
		cure := Pick(s, s.windows...).cure
		s.Add(cure)
		s.windows = slices.DeleteFunc(s.windows, func(w window) bool { return w.cure == cure })
	}
}

// InForce returns the faults that have not been cured, oldest first.
func (s *Script) InForce() []harness.Step {
	var faults []harness.Step
	for _, w := range s.windows {
		faults = append(faults, w.fault)
	}
	return faults
}

// Under reports whether a fault is in force that has the verb of one of these steps.
func (s *Script) Under(kinds ...harness.Step) bool { return hasVerb(s.InForce(), kinds) }

// has reports whether any step so far has the verb of one of these.
func (s *Script) has(kinds ...harness.Step) bool { return hasVerb(s.steps, kinds) }

func hasVerb(steps, kinds []harness.Step) bool {
	return slices.ContainsFunc(steps, func(s harness.Step) bool {
		return slices.ContainsFunc(kinds, func(kind harness.Step) bool { return kind.Verb() == s.Verb() })
	})
}

// TrapName returns a new name for a fault that waits for an operation.
func (s *Script) TrapName() string {
	s.traps++
	return fmt.Sprint("trap-", s.traps)
}

// Spring adds the work that causes the operation which a trap waits for, and waits for the catch.
func (s *Script) Spring(name string, cause func()) {
	cause()
	s.Add(step.AwaitHit{Name: name, Within: catchWait})
}

// trap injects a fault that waits for an operation, and springs it.
func (s *Script) trap(fault func(name string) harness.Step, cause func()) {
	name := s.TrapName()
	s.Inject(fault(name), step.Release{Name: name})
	s.Spring(name, cause)
}

// trip is trap for a fault that its first catch uses up. It leaves no window, in which more work would mend the damage.
func (s *Script) trip(fault func(name string) harness.Step, cause func()) {
	name := s.TrapName()
	s.Add(fault(name))
	s.Spring(name, cause)
	s.Add(step.Release{Name: name})
}

// Arm adds a fault of a node that fires at an operation, and springs it. If it misses it is disarmed, so that no later
// wait meets a node that has just gone down.
func (s *Script) Arm(at step.Trigger, fault func(*step.Trigger) harness.Step, cause func()) {
	s.trip(func(name string) harness.Step {
		at.Name, at.When = name, s.When()
		return fault(&at)
	}, cause)
}
