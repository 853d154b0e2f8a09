package explore

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/rundir"
	"github.com/aftershock/aftershock/harness/internal/runner"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/step"
)

// trail is how long the recording goes on after the last step, for the writes that a program makes in the background.
const trail = time.Second

// Record runs a scenario once and returns the crash points of a node or role,
// whose nodes are given. There are none unless the run held.
func (l *Lab) Record(ctx context.Context, sc *scenario.Scenario, name string, nodes []string) (*judge.Result, []Point, error) {
	traced := withSteps(sc, slices.Concat(sc.Steps, scenario.Lines(step.Sleep{For: trail})))
	traced.Reproduces = nil
	job := l.job(traced)
	job.Trace, job.Generated = name, false
	r := l.Run(ctx, job)
	if r.Verdict == judge.Skipped || r.Code() != judge.ExitHeld {
		return r, nil, nil
	}
	h, err := rundir.ReadHistory(r.Dir)
	if err != nil {
		return r, nil, err
	}
	// Replicas run the same program, so the disk of one stands for all.
	return r, slices.Concat(diskPoints(h, nodes[0]), requestPoints(h, name, nodes)), nil
}

// An Outcome is how one point went.
type Outcome struct {
	Point
	Result *judge.Result
	// Scenario is a fixture that reproduces the point's violation, if it had one.
	Scenario *scenario.Scenario
	// Reached is false if the program did not come to the point in this run.
	Reached bool
}

// Sweep runs the scenario once for each point, and calls done for each, one at a time.
func (l *Lab) Sweep(ctx context.Context, sc *scenario.Scenario, points []Point, done func(Outcome)) {
	var mu sync.Mutex
	finished, failed := 0, 0
	numbers := func(yield func(int) bool) {
		for i := 0; i < len(points) && yield(i); i++ {
		}
	}
	runner.Each(ctx, l.Width, numbers, func(i int) {
		o := Outcome{Point: points[i], Scenario: points[i].scenario(sc, i+1)}
		o.Result = l.Run(ctx, l.job(o.Scenario))
		if o.Result.Dir != "" {
			o.Reached = fired(o.Result.Dir)
		}
		if violated := o.Result.New(); len(violated) > 0 {
			o.Scenario.Reproduces = &scenario.Reproduces{Defects: l.Defects, Violates: violated}
		} else if o.Result.Cause == "" {
			discard(o.Result)
		}
		mu.Lock()
		defer mu.Unlock()
		if finished++; o.Scenario.Reproduces != nil {
			failed++
		}
		done(o)
		l.Status(fmt.Sprintf("%d of %d points, %d failed", finished, len(points), failed))
	})
}

// fired reports whether every armed fault of a saved run was carried out.
func fired(dir string) bool {
	h, err := rundir.ReadHistory(dir)
	return err == nil && !slices.ContainsFunc(h.Faults(), func(s history.Span) bool { return s.From == history.Never })
}

func (p Point) scenario(base *scenario.Scenario, number int) *scenario.Scenario {
	after := min(p.after, len(base.Steps))
	armed := scenario.Line{Step: p.fault, Note: p.Words}
	await := scenario.Line{Step: step.AwaitHit{Name: pointName, Within: 3 * trail}}
	sc := withSteps(base, slices.Concat(base.Steps[:after], []scenario.Line{armed}, base.Steps[after:], []scenario.Line{await}))
	sc.Name, sc.Summary, sc.Source, sc.Reproduces = fmt.Sprintf("%s-point-%d", base.Name, number), "A "+p.Words+".", "", nil
	return sc
}
