package draw

import (
	"fmt"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness/internal/faults"
	"github.com/aftershock/aftershock/harness/step"
)

// catchWait is how long a trap is given to catch the operation that it was aimed at. One that misses is only counted.
const catchWait = time.Second

// idle holds the effects under which nothing would reach a site.
var idle = map[faults.Aim]step.Effect{
	faults.Cluster: step.StopsAPIServer,
	faults.Request: step.Cuts | step.Freezes,
	faults.Event:   step.Cuts | step.Freezes | step.HoldsEvents,
	faults.DiskOp:  step.Cuts | step.Freezes | step.HoldsEvents | step.HoldsDisk | step.FillsDisk,
}

// faults returns a Kind for each kind of fault, which picks a place for it and leaves the rest to add.
func (s *Script) faults(add func(faults.Kind, faults.Place)) (kinds []Kind) {
	for _, c := range s.choices {
		kinds = append(kinds, Kind{
			Weight: c.Weight,
			Unless: func() bool { return len(s.open(c)) == 0 },
			Add:    func() { add(c.Kind, s.place(s.open(c))) },
		})
	}
	return kinds
}

// open returns the places at which a fault would be of use now. A restart of the API server takes as long as all the
// rest of a run, so a run has one at most, as it has of frozen views.
func (s *Script) open(c faults.Choice) []*faults.Place {
	if s.Under(c.Unless) || c.Effects&s.had&(step.RestartsAPIServer|step.ServesPast) != 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.Places), func(p *faults.Place) bool { return s.Under(idle[p.On]) })
}

// place gives an operation twice the chance of a moment, and a supporting role a small one. It names the node and trap.
func (s *Script) place(places []*faults.Place) faults.Place {
	var sorts []faults.Aim
	for _, p := range places {
		if !slices.Contains(sorts, p.On) {
			if sorts = append(sorts, p.On); p.On&faults.Operation != 0 {
				sorts = append(sorts, p.On)
			}
		}
	}
	sort := Pick(s, sorts...)
	p := *Pick(s, places...)
	for p.On != sort || p.Supporting && s.Chance(0.7) {
		p = *Pick(s, places...)
	}
	s.traps++
	if p.Name = fmt.Sprint("trap-", s.traps); p.On&(faults.Node|faults.Link) != 0 {
		if p.Node = Pick(s, p.Nodes...); p.Node != p.Role {
			p.From = p.Node
		}
	}
	if s.plot.Name != nil {
		p.Object = s.plot.Name()
	}
	return p
}

// count says which of the operations that match is meant. Any may be, and each is less likely than the one before by
// the given factor, or by less where the match is wide.
func (s *Script) count(p *faults.Place, factor float64) {
	nth := &p.Event.Nth
	switch p.On {
	case faults.Request:
		if nth = &p.Request.Nth; p.Request.APIVerb == "" || p.Request.APIVerb == "write" {
			factor += 0.25
		}
	case faults.DiskOp:
		if nth = &p.Disk.Nth; p.Disk.Op == "" {
			factor = 0.8
		}
	}
	for s.Chance(factor) {
		*nth = max(*nth, 1) + 1
	}
}

// spring adds a fault. One that waits for an operation is followed by the work that causes that, and by a wait for the
// catch. If it has no window it is then released, so that no later wait meets a node that has just gone down.
func (s *Script) spring(k faults.Kind, p faults.Place) {
	if p.On&faults.Operation == 0 {
		s.follow(k, p, s.begin(k, p))
		return
	}
	cause := s.cause(k, &p)
	f := s.begin(k, p)
	if cause(); f.Late {
		return
	}
	s.Add(step.AwaitHit{Name: p.Name, Within: catchWait})
	if len(f.End) == 0 {
		f.Then = append(f.Then, step.Release{Name: p.Name})
	}
	s.follow(k, p, f)
}

// cause completes the match of an operation, and returns the work that leads to it.
func (s *Script) cause(k faults.Kind, p *faults.Place) func() {
	change := first(s.plot.Change, s.plot.Work)
	if match, call := s.call(k, p.Site); call != nil {
		p.Request = match
		return call
	}
	// One piece of work leads to few writes, and seldom to one of each verb.
	if verb := &p.Request.APIVerb; *verb == "create" || *verb == "delete" {
		*verb = "write"
	}
	s.count(p, map[faults.Aim]float64{faults.Request: 0.2, faults.DiskOp: 0.25}[p.On])
	switch {
	case p.On == faults.DiskOp:
		return first(s.plot.Store, change)
	case s.listsAtStart(k, *p):
		return func() { s.Restart(p.Role); change() }
	}
	return change
}

// call returns one of the plot's calls that suits a kind at a site, or a nil function if it finds none.
func (s *Script) call(k faults.Kind, at faults.Site) (step.RequestMatch, func()) {
	for tries := 30; tries > 0 && at.On == faults.Request && s.plot.Call != nil; tries-- {
		match, call := s.plot.Call()
		if at.Request = match; match.Link == at.Link && k.Suits(at) {
			return match, call
		}
	}
	return step.RequestMatch{}, nil
}

// futile reports whether a fault is only for requests that the plot never leads to.
func (s *Script) futile(c faults.Choice) bool {
	return c.On == faults.Request && s.plot.Call != nil && !slices.ContainsFunc(c.Places, func(p *faults.Place) bool {
		_, call := s.call(c.Kind, p.Site)
		return call != nil
	})
}

// listsAtStart is at times true of a failed list, since many programs make one only as they start.
func (s *Script) listsAtStart(k faults.Kind, p faults.Place) bool {
	return p.Request.APIVerb == "list" && k.Effects&step.Fails != 0 && s.Chance(0.4)
}

// begin adds a fault's first step, and opens its window if it has one.
func (s *Script) begin(k faults.Kind, p faults.Place) faults.Fault {
	f := k.Make(p.Site, s.Rand)
	if s.had |= k.Effects; f.Begin != nil {
		s.Add(f.Begin)
	}
	if f.Late {
		s.last = append(s.last, f.End...)
	} else if len(f.End) > 0 {
		s.windows = append(s.windows, window{f.Begin, f.End, k.Effects, p.Role})
	}
	return f
}

// follow adds what comes once a fault has taken effect.
func (s *Script) follow(k faults.Kind, p faults.Place, f faults.Fault) {
	if s.Add(f.Then...); f.Late {
		return
	}
	if s.plot.After != nil {
		s.plot.After(k.Effects, p.Node)
	} else if k.Effects&step.Restarts != 0 && len(s.windows) == 0 {
		s.Add(step.AwaitReady{Node: p.Role})
	}
}

// restart takes the role of the oldest fault in force, since faults that meet on one part are those that interact.
func (s *Script) restart() {
	role := ""
	if len(s.windows) > 0 {
		role = s.windows[0].role
	}
	s.Restart(role)
}

// Restart restarts a node of a role, or of any if that is empty, in one of the ways that the soak uses.
func (s *Script) Restart(role string) { s.strike(role, faults.Node, step.Restarts) }

// Tamper damages or ages what a node of a role has stored, in one of the ways that the soak uses. Call it before a
// start, since a program that runs seldom reads its files, and its next write would mend them.
func (s *Script) Tamper(role string) {
	s.strike(role, faults.Node, step.RemovesFiles|step.TruncatesFiles|step.AgesFiles|step.SkipsTime)
}

// Trap adds one of the soak's faults of an operation that has any of the effects, and the work that leads to that
// operation. Call it just before an observation, where no later work can mend the harm. Cure ends it.
func (s *Script) Trap(effects step.Effect) { s.strike("", faults.Operation, effects) }

// strike adds a fault with any of the effects, if the soak has one that fits now.
func (s *Script) strike(role string, on faults.Aim, effects step.Effect) {
	var kinds []Kind
	for _, c := range s.choices {
		places := slices.DeleteFunc(s.open(c), func(p *faults.Place) bool {
			return p.On&on == 0 || role != "" && p.Role != role
		})
		if c.Effects&effects != 0 && len(places) > 0 {
			kinds = append(kinds, Kind{Weight: c.Weight, Add: func() { s.spring(c.Kind, s.place(places)) }})
		}
	}
	s.One(s.Subset(1, kinds))
}
