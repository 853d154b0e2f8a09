package explore

import (
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/rundir"
	"github.com/aftershock/aftershock/harness/internal/runner"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/secret"
	"github.com/aftershock/aftershock/harness/internal/suite"
	"github.com/aftershock/aftershock/harness/step"
)

// trail is how long the recording goes on after the last step, for the writes that a program makes in the background.
const trail = time.Second

// Record runs a scenario once and returns the crash points of a node or role,
// whose nodes are given. There are none unless the run held.
func (l *Lab) Record(ctx context.Context, sc *scenario.Scenario, name string, nodes []string) (*judge.Result, []suite.Point, error) {
	own := l.Subject.Suite.Points
	traced := withSteps(sc, sc.Steps)
	if own == nil {
		linger := step.Sleep{For: trail}
		if l.Subject.Foreign() {
			linger.For = foreignPause
		}
		traced.Steps = slices.Concat(sc.Steps, scenario.Lines(linger))
	}
	traced.Reproduces = nil
	job := l.job(traced)
	job.Trace, job.Generated = name, false
	r := l.Run(ctx, job)
	if r.Verdict == judge.Skipped || r.Code() != judge.ExitHeld {
		return r, nil, nil
	}
	h, err := rundir.HistoryOf(r)
	if err != nil {
		return r, nil, err
	}
	var points []suite.Point
	if own != nil {
		points = own(h, name)
	} else {
		// Replicas run the same program, so the disk of one stands for all.
		points = slices.Concat(diskPoints(h, nodes[0]), requestPoints(h, name, nodes))
	}
	// A program may name a file or an object after a Secret's data.
	secrets := secret.Of(sc, l.Subject.Target)
	for i := range points {
		points[i].Words = secrets.Text(points[i].Words)
	}
	return r, points, nil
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

// withPoint returns the fixture with a point's steps put in.
func withPoint(base *scenario.Scenario, p suite.Point, number int) *scenario.Scenario {
	var steps []scenario.Line
	taken, note := 0, p.Words
	for _, after := range slices.Sorted(maps.Keys(p.After)) {
		upTo := min(max(after, 0), len(base.Steps))
		steps, taken = append(steps, base.Steps[taken:upTo]...), upTo
		for _, s := range p.After[after] {
			steps, note = append(steps, scenario.Line{Step: s, Note: note}), ""
		}
	}
	sc := withSteps(base, append(steps, base.Steps[taken:]...))
	sc.Name, sc.Summary, sc.Source, sc.Reproduces = fmt.Sprintf("%s-point-%d", base.Name, number), "A "+p.Words+".", "", nil
	return sc
}

// Share returns the points that fall to one of several shards, counting from 1. Each shard
// makes its own recording, so a point goes by its first step and not by its place in the list.
func Share(points []suite.Point, shard, shards int) []suite.Point {
	return slices.DeleteFunc(slices.Clone(points), func(p suite.Point) bool {
		var fault string
		if steps := withPoint(&scenario.Scenario{}, p, 0).Steps; len(steps) > 0 {
			fault = steps[0].Step.Verb() + scenario.Args(steps[0].Step)
		}
		return int(crc32.ChecksumIEEE([]byte(fault))%uint32(shards)) != shard-1
	})
}
