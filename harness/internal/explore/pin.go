package explore

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/rundir"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/world"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/internal/linkapi"
)

const (
	// lull is a pause that ends a burst of a node's operations.
	lull = 30 * time.Millisecond
	// arrival is the time that a step's effect gets to reach a node whose operation is held.
	arrival = 200 * time.Millisecond
	// maxPins bounds the search for a hold, which would otherwise take the time of the search for fewer steps.
	maxPins = 48
)

// An operation is something that a node did, and that a step can hold.
type operation struct {
	at time.Duration
	// lane is the node's disk or its link. hold catches it, if given a name and a count of those equal to it.
	lane string
	hold func(name string, nth int) scenario.Step
}

// A pin turns an overlap that came by chance into one that must come: it holds an operation
// that step from causes, until the steps up to and with step to have had their effect.
type pin struct {
	from, to int
	hold     func(name string) scenario.Step
	// doubt is the less, the more the history speaks for it.
	doubt int
}

// pin looks for a hold with which the best fails every time, and reports whether it found one.
func (s *shrinker) pin(ctx context.Context) bool {
	ctx, cancel := s.searching(ctx)
	defer cancel()
	// Half of the time must be left for taking steps away.
	deadline, _ := ctx.Deadline()
	ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
	defer cancel()
	if s.pinned[text(s.best)] {
		return false
	}
	s.pinned[text(s.best)] = true
	s.Status(fmt.Sprintf("shrinking %s: looking for what overlapped", s.best.Name))

	var candidates []*scenario.Scenario
	base := s.untilProof()
	for _, p := range s.pins(ctx, base) {
		if sc := p.into(base); scenario.Check(sc, s.Subject.Vocabulary()) == nil && len(candidates) < maxPins {
			candidates = append(candidates, sc)
		}
	}
	for batch := range slices.Chunk(candidates, s.Width) {
		s.try(ctx, batch, once)
		if i := slices.Index(s.try(ctx, batch, thrice), true); i >= 0 {
			s.adopt(batch[i])
			s.screen = once
			if s.confirm != strict {
				s.confirm = twice
			}
			return true
		}
	}
	return false
}

// pins traces a scenario, and returns the pins for the first operation of each burst, the likeliest first.
func (s *shrinker) pins(ctx context.Context, sc *scenario.Scenario) (pins []pin) {
	job := s.job(sc)
	job.Trace, job.Patience = world.EveryNode, s.patience
	proof, seen := s.seen().proof, map[string]bool{}
	results := s.repeat(ctx, job, min(s.Width, 2))
	for _, r := range results {
		if h, err := rundir.ReadHistory(r.Dir); err == nil {
			pins = append(pins, pinsOf(h, proof)...)
		}
		discard(r)
	}
	slices.SortStableFunc(pins, func(a, b pin) int { return a.doubt - b.doubt })
	return slices.DeleteFunc(pins, func(p pin) bool {
		key := text(p.into(sc))
		again := seen[key]
		seen[key] = true
		return again
	})
}

func pinsOf(h *history.History, proof []int) (pins []pin) {
	at, steps, ops := stepAt(h), history.All[history.Step](h), operations(h)
	last := map[string]time.Duration{}
	for i, op := range ops {
		before, busy := last[op.lane]
		last[op.lane] = op.at
		during := at(op.at)
		if during < 0 || during >= len(steps) || busy && op.at-before < lull && at(before) == during {
			continue
		}
		// What comes just after a step began may be the work of the one before.
		for from := during; from >= 0 && (from == during || op.at-steps[from+1].At < lull); from-- {
			nth := 0
			for _, earlier := range ops[:i+1] {
				if earlier.at >= steps[from].At && earlier.hold("", 0) == op.hold("", 0) {
					nth++
				}
			}
			for to := from + 1; to < min(from+4, len(steps)); to++ {
				hold := func(name string) scenario.Step { return op.hold(name, nth) }
				pins = append(pins, pin{from: from, to: to, hold: hold, doubt: distance(from, to, proof) + to - from + nth})
			}
		}
	}
	return pins
}

// distance says how far some steps are from the nearest at which a part of the proof was seen.
// The first part counts most, since it is nearest to the cause.
func distance(from, to int, proof []int) (least int) {
	for i, p := range proof {
		if d := 2*max(from-p, p-to, 0) + 4*min(i, 1); i == 0 || d < least {
			least = d
		}
	}
	return least
}

// operations lists the disk operations and the requests of a traced run, but for watches and leases.
func operations(h *history.History) (ops []operation) {
	for _, e := range history.All[history.DiskOp](h) {
		ops = append(ops, operation{at: e.At, lane: e.Lane, hold: func(name string, nth int) scenario.Step {
			return step.HoldDisk{Name: name, Node: e.Lane, DiskMatch: step.DiskMatch{Op: e.Value.Op, Nth: nth}}
		}})
	}
	for _, e := range history.All[history.Request](h) {
		q := e.Value
		if !slices.Contains([]string{"get", "list", "create", "update", "patch", "delete"}, q.Verb) || q.Resource == "leases" {
			continue
		}
		// A read is overtaken on its way back, and a write on its way there.
		when := map[bool]string{true: "after"}[q.Verb == "get" || q.Verb == "list"]
		ops = append(ops, operation{at: e.At, lane: e.Lane, hold: func(name string, nth int) scenario.Step {
			return step.HoldRequest{Name: name, When: when, RequestMatch: step.RequestMatch{
				Link: q.Link, APIVerb: q.Verb, Resource: q.Resource, Subresource: cmp.Or(q.Subresource, linkapi.NoSubresource), Nth: nth,
			}}
		}})
	}
	slices.SortStableFunc(ops, func(a, b operation) int { return cmp.Compare(a.at, b.at) })
	return ops
}

// into returns a scenario with the pin in it, under a name that no earlier pin has.
func (p pin) into(sc *scenario.Scenario) *scenario.Scenario {
	name := fmt.Sprintf("race-%d", len(sc.Steps))
	return withSteps(sc, slices.Concat(
		sc.Steps[:p.from],
		scenario.Lines(p.hold(name)), sc.Steps[p.from:p.from+1], scenario.Lines(step.AwaitHit{Name: name}),
		sc.Steps[p.from+1:p.to+1],
		scenario.Lines(step.Sleep{For: arrival}, step.Release{Name: name}),
		sc.Steps[p.to+1:],
	))
}
