package explore

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/faults"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/rundir"
	"github.com/aftershock/aftershock/harness/internal/runner"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/secret"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/harness/suite"
)

// trail is how long the recording goes on after the last step, for the writes that a program makes in the background.
const trail = time.Second

// A Scope is what a sweep covers.
type Scope struct {
	// Name is a node or a role. Role and Nodes are what that stands for.
	Name  string
	Role  string
	Nodes []string
	// Faults are the names of --faults.
	Faults []string
}

// Record runs a scenario once and returns its points. There are none unless the run held.
func (l *Lab) Record(ctx context.Context, sc *scenario.Scenario, scope Scope) (*judge.Result, []suite.Point, error) {
	linger := trail
	if l.Subject.Foreign() {
		linger = foreignPause
	}
	own, traced := l.Subject.Suite.Points, withSteps(sc, sc.Steps)
	if own == nil {
		traced.Steps = slices.Concat(sc.Steps, scenario.Lines(step.Sleep{For: linger}))
	}
	traced.Reproduces = nil
	job := l.job(traced)
	job.Trace, job.Lingers, job.Generated = scope.Name, own == nil, false
	r := l.Run(ctx, job)
	if r.Verdict == judge.Skipped || r.Code() != judge.ExitHeld {
		return r, nil, nil
	}
	h, err := rundir.HistoryOf(r)
	if err != nil {
		return r, nil, err
	}
	var all []suite.Point
	if own != nil {
		all = own(h, scope.Name)
	} else {
		all = points(sites(h, len(sc.Steps), scope.places(l.Subject), scope.Nodes), scope.Faults, linger+2*trail)
	}
	// A program may name a file or an object after a Secret's data.
	secrets := secret.Of(sc, l.Subject.Target)
	for i := range all {
		all[i].Words = secrets.Text(all[i].Words)
	}
	return r, all, nil
}

// places returns those of the scope's role, narrowed to its node if it is one.
func (s Scope) places(subject *catalog.Subject) []faults.Place {
	all := slices.DeleteFunc(places(subject), func(p faults.Place) bool { return p.Role != s.Role })
	for i := range all {
		if all[i].Node = s.Name; s.Name != s.Role {
			all[i].From = s.Name
		}
	}
	return all
}

// An Outcome is how one point went.
type Outcome struct {
	suite.Point
	Result *judge.Result
	// Scenario is the fixture with the point put in.
	Scenario *scenario.Scenario
	// Reached is false if the program did not come to the point in this run.
	Reached bool
}

// Sweep runs the scenario once for each point, and calls done for each, one at a time.
func (l *Lab) Sweep(ctx context.Context, sc *scenario.Scenario, points []suite.Point, done func(Outcome)) {
	var mu sync.Mutex
	finished, failed := 0, 0
	numbers := func(yield func(int) bool) {
		for i := 0; i < len(points) && yield(i); i++ {
		}
	}
	runner.Each(ctx, l.Width, numbers, func(i int) {
		o := Outcome{Point: points[i], Scenario: unhurried(l.Subject, withPoint(sc, points[i], i+1))}
		o.Result = l.Run(ctx, l.job(o.Scenario))
		o.Reached = allBit(o.Result) && len(o.Result.Faults) > 0
		if o.Result.Verdict == judge.Held {
			discard(o.Result)
		}
		mu.Lock()
		defer mu.Unlock()
		if finished++; len(o.Result.New()) > 0 {
			failed++
		}
		done(o)
		l.Status(fmt.Sprintf("%d of %d points, %d failed", finished, len(points), failed))
	})
}

// allBit reports whether every fault of a run's scenario had an effect.
func allBit(r *judge.Result) bool {
	for _, t := range r.Faults {
		if t.Bit < t.Tried {
			return false
		}
	}
	return true
}
