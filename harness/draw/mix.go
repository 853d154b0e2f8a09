package draw

import (
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness/internal/faults"
	"github.com/aftershock/aftershock/harness/step"
)

// maxMixed is the most faults that Mix adds.
const maxMixed = 10

// Mix adds a workload that is already fixed, with about one fault for each piece of work. Each begins just before such a
// step, and may last for some more. It adds no step of the workload's kinds, so all scenarios share their baselines.
func (s *Script) Mix(workload ...step.Step) {
	// A fixed workload cannot wait for a supporting node to come back.
	s.choices = slices.Clone(s.choices)
	for i, c := range s.choices {
		s.choices[i].Places = slices.DeleteFunc(slices.Clone(c.Places), func(p *faults.Place) bool {
			return p.Supporting && p.On == faults.Node
		})
	}
	var verbs []string
	for _, st := range workload {
		verbs = append(verbs, st.Verb())
	}
	work := faults.Work(verbs)
	starts := make([]int, 2+s.IntN(min(len(work)+2, maxMixed-1)))
	// A clean-up has no later edit to mend it, and is the part of a program that has been tested least.
	for _, i := range slices.Clone(work) {
		if strings.HasPrefix(verbs[i], "delete") {
			work = append(work, i)
		}
	}
	for i := range starts {
		if len(work) > 0 {
			starts[i] = Pick(s, work...)
		}
	}
	// later holds what to add once the next step of the workload has been.
	var later []func()
	kinds := s.faults(func(k faults.Kind, p faults.Place) { later = append(later, s.lay(k, p)) })
	for i, c := range s.choices {
		// A fixed workload has few moments and many operations.
		if c.On&faults.Operation != 0 {
			kinds[i].Weight *= 2
		}
		// Each operation has its own handling of errors, where all share one way back from a restart.
		if c.Effects&step.Fails != 0 {
			kinds[i].Weight *= 2
		}
	}
	for i := 0; i < max(len(workload), 1); i++ {
		for _, start := range starts {
			if start == i {
				s.One(s.Subset(1, slices.DeleteFunc(slices.Clone(kinds), func(k Kind) bool { return k.Unless() })))
			}
		}
		// Its own steps need the API server.
		for _, w := range slices.Clone(s.windows) {
			if w.effects&step.StopsAPIServer != 0 {
				s.close(w)
			}
		}
		s.Add(workload[i:min(i+1, len(workload))]...)
		for _, add := range later {
			add()
		}
		later = nil
		for _, w := range slices.Clone(s.windows) {
			if s.Chance(0.35) && slices.ContainsFunc(s.windows, w.endsAs) {
				s.close(w)
			}
		}
	}
	s.Cure()
}

// lay begins a fault, and returns what must follow the next step. Nothing says which work leads to which operation, so
// a trap with no window stays for the rest of the run, and may count far.
func (s *Script) lay(k faults.Kind, p faults.Place) (later func()) {
	if p.On&faults.Operation == 0 {
		s.spring(k, p)
		return func() {}
	}
	s.count(&p, map[faults.Aim]float64{faults.Request: 0.45, faults.DiskOp: 0.45, faults.Event: 0.3}[p.On])
	f := s.begin(k, p)
	if s.listsAtStart(k, p) {
		s.Restart(p.Role)
	}
	return func() {
		if len(f.End) > 0 && !f.Late {
			s.Add(step.AwaitHit{Name: p.Name, Within: catchWait})
			s.Add(f.Then...)
		}
	}
}
