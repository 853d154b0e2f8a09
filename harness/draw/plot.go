package draw

import (
	"slices"

	"github.com/aftershock/aftershock/harness/step"
)

const (
	minSteps = 15
	// maxWindows is how many faults may be in force at once. Under more, little still runs that could go wrong.
	maxWindows = 3
)

// A Kind is one sort of work.
type Kind struct {
	// Weight is its share of the runs, against the other kinds.
	Weight int
	// Add adds its steps.
	Add func()
	// Unless, if set, reports that it would be of no use at this point.
	Unless func() bool
}

// Subset returns n of the kinds, favouring the heavy ones. A run that keeps to a few kinds repeats and combines them,
// which a run that may use all seldom does.
func (s *Script) Subset(n int, kinds []Kind) []Kind {
	kinds = slices.Clone(kinds)
	var chosen []Kind
	for len(chosen) < n && len(kinds) > 0 {
		var lots []int
		for i, k := range kinds {
			lots = append(lots, slices.Repeat([]int{i}, max(k.Weight, 1))...)
		}
		i := Pick(s, lots...)
		chosen = append(chosen, kinds[i])
		kinds = slices.Delete(kinds, i, i+1)
	}
	return chosen
}

// One adds one of the kinds that are of use at this point, if there is any.
func (s *Script) One(kinds []Kind) {
	kinds = slices.DeleteFunc(slices.Clone(kinds), func(k Kind) bool { return k.Unless != nil && k.Unless() })
	if len(kinds) > 0 {
		Pick(s, kinds...).Add()
	}
}

// A Plot is what a suite contributes to the shape that all scenarios have. Only Work must be set.
type Plot struct {
	// Work adds one piece of the workload. It must often add a step.
	Work func()
	// Change adds work that the program must hear of and act on, and no wait. It follows a fault that waits for an
	// operation. Without it Work does.
	Change func()
	// Store stands in for Change where the operation is one of a disk.
	Store func()
	// Call stands in for it where that is a request, if the suite knows which its work leads to. It returns a match for
	// one, and the function that adds that work.
	Call func() (step.RequestMatch, func())
	// Name returns that of an object which the workload has made, for a file may be named after it.
	Name func() string
	// After adds the waits that follow a fault with these effects on a node. Without it a restart is waited for.
	After func(effects step.Effect, node string)
	// Dwell lets the system act on what happened under the faults in force, before they end.
	Dwell func()
	// Observe has the recovered system judged, since later work would mend most damage before the audit could see it.
	Observe func()
}

// Play adds a few episodes. Each is some work, a fault that comes while that may still be under way, work and further
// faults within its window, and the end of them all. The system is observed between episodes, and audited after the last.
func (s *Script) Play(p Plot) {
	s.plot = p
	s.choices = slices.DeleteFunc(slices.Clone(s.choices), s.futile)
	kinds := s.Subset(3+s.IntN(2), s.faults(s.spring))
	// A program's start is the part of it that has least often met a fault.
	restarts := Pick(s, 0, 0.5, 0.7)
	for episode, least := 1, 3+s.IntN(2); ; episode++ {
		p.Work()
		s.One(kinds)
		for range s.room() {
			switch {
			case len(s.windows) >= maxWindows || s.Chance(0.6):
				p.Work()
			case s.Chance(restarts):
				s.restart()
			default:
				s.One(kinds)
			}
		}
		if len(s.windows) > 0 {
			first(p.Dwell)()
			s.Cure()
		}
		if episode >= least && (len(s.steps) >= minSteps || episode >= minSteps) {
			return
		}
		first(p.Observe)()
	}
}

// first returns the first of the functions that is set, or one that does nothing.
func first(all ...func()) func() {
	for _, f := range all {
		if f != nil {
			return f
		}
	}
	return func() {}
}

// room returns how many things happen within a fault's window or, if it has none, on its heels.
func (s *Script) room() int {
	if len(s.windows) == 0 {
		return Pick(s, 0, 0, 1)
	}
	return Pick(s, 1, 2, 2, 3)
}
