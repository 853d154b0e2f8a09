package explore

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/internal/linkapi"
)

const (
	// lull is a pause that ends a burst of a node's operations.
	lull = 50 * time.Millisecond
	// maxReach is the most steps over which an operation is held.
	maxReach = 8
	// arrival is the time that a step's effect gets to reach a node whose operation is held.
	arrival = 200 * time.Millisecond
	// maxPins bounds the search for a hold, which would otherwise take the time of the search for fewer steps.
	maxPins = 48
	// stepsOfPin are its hold, the wait for the catch, the time of arrival and the release.
	stepsOfPin = 4
)

// An operation is something that a node did, and that a step can hold.
type operation struct {
	at time.Duration
	// lane is the node's disk or its link. hold catches it, if given a name and a count of those equal to it.
	lane string
	hold func(name string, nth int) scenario.Step
}

// kind is equal for the operations that one hold counts.
func (op operation) kind() scenario.Step { return op.hold("", 0) }

// A pin turns an overlap that came by chance into one that must come. Its hold is set before
// step from, has caught the operation before step caught, and is released before step released.
type pin struct {
	from, caught, released int
	hold                   func(name string) scenario.Step
	// doubt is the less, the more the history speaks for it.
	doubt int
}

// pin looks for a hold with which the best fails every time, and reports whether it found one.
// It makes traced runs of the best if it is given none.
func (s *shrinker) pin(ctx context.Context, traces []*history.History) bool {
	base := untilProof(s.best, s.seen().proof)
	if s.pinned[key(base)] || s.cutShort {
		return false
	}
	s.pinned[key(base)] = true
	// Half of the time must be left for taking steps away.
	ctx, cancel := context.WithTimeout(ctx, time.Until(s.deadline)/2)
	defer cancel()
	s.Status(fmt.Sprintf("shrinking %s: looking for what overlapped", s.best.Name))
	if traces == nil {
		_, traces = s.trace(ctx)
	}

	// What came by chance may be missing from any one run.
	var all []pin
	for _, h := range traces {
		all = append(all, pins(h, len(base.Steps), s.seen().proof)...)
	}
	slices.SortStableFunc(all, func(a, b pin) int { return a.doubt - b.doubt })
	var candidates []*scenario.Scenario
	listed := map[string]bool{}
	for i := 0; i < len(all) && len(candidates) < maxPins; i++ {
		if sc := all[i].into(base); !listed[key(sc)] {
			candidates, listed[key(sc)] = append(candidates, sc), true
		}
	}
	// The oftener it fails with no hold, the longer it takes to tell that one helps: from three runs to eight.
	helps := thrice
	helps.bad = min(max(s.seen().rate(), 0.5), 0.75)
	for batch := range slices.Chunk(candidates, s.Width) {
		s.try(ctx, batch, once)
		for _, sc := range batch {
			if s.try(ctx, []*scenario.Scenario{sc}, helps)[0] {
				s.best, s.screen = sc, once
				if s.confirm != strict {
					s.confirm = twice
				}
				return true
			}
		}
	}
	return false
}

// A burst is a run of one lane's operations with no lull in it.
type burst struct {
	// The lane was quiet from quiet until the burst began, and was last at work at last.
	quiet, last time.Duration
	// kinds holds the step during which each kind of operation last came.
	kinds map[scenario.Step]int
}

// pins returns those for the first steps of a traced run. What a program does in one burst is
// the window that a step can fall into, so the best pin stretches the last burst before the proof until that is seen.
// It holds the burst's rarest kind of operation, which best marks what the program is in the middle of.
func pins(h *history.History, steps int, proof []int) (all []pin) {
	at, began, ops := stepAt(h), history.All[history.Step](h), operations(h)
	bursts, often := map[string]burst{}, map[scenario.Step]int{}
	for _, op := range ops {
		often[op.kind()]++
	}
	for i, op := range ops {
		b, during := bursts[op.lane], at(op.at)
		if b.kinds == nil || op.at-b.last >= lull {
			b = burst{quiet: b.last, kinds: map[scenario.Step]int{}}
		}
		before, again := b.kinds[op.kind()]
		b.last, b.kinds[op.kind()] = op.at, during
		if bursts[op.lane] = b; during < 0 || during >= min(steps, len(began)) || again && before == during {
			continue
		}
		// A hold that is set as soon as the node has gone quiet need not guess which step sets it to work.
		from := during
		for !again && from > max(0, during-maxReach) && b.quiet < began[from-1].At {
			from--
		}
		nth := 0
		for _, earlier := range ops[:i+1] {
			if earlier.at >= began[from].At && earlier.kind() == op.kind() {
				nth++
			}
		}
		p := pin{from: from, hold: func(name string) scenario.Step { return op.hold(name, nth) }}
		if p.doubt = 2 * bits.Len(uint(often[op.kind()])); again {
			p.doubt += maxReach
		}
		p.doubt += 2 * bits.Len64(uint64(apart(op.at, began, proof)/lull))
		// Any step since may have caused the operation, or be one that must overlap with it.
		for p.caught = during + 1; p.caught > from; p.caught-- {
			all = append(all, p.releases(steps, proof)...)
		}
	}
	return all
}

// apart returns the time between an operation and the step of the proof's first part, which it may have overlapped.
func apart(at time.Duration, began []history.Entry[history.Step], proof []int) time.Duration {
	i := slices.IndexFunc(proof, func(step int) bool { return step >= 0 && step < len(began) })
	if i < 0 {
		return 0
	}
	return (at - began[proof[i]].At).Abs()
}

// releases completes a pin in each way: after the next few steps, or after a part of the proof. The
// first part counts most, since it is nearest to the cause.
func (p pin) releases(steps int, proof []int) (all []pin) {
	for p.released = p.caught + 1; p.released <= min(p.caught+maxReach, steps); p.released++ {
		reach, way := p.released-p.caught, p
		next := slices.IndexFunc(proof, func(step int) bool { return step >= p.released-1 })
		switch {
		case next >= 0 && proof[next] == p.released-1:
			way.doubt += maxReach * min(next, 1)
		case reach > 3:
			continue
		case next >= 0:
			way.doubt += reach + 2 + proof[next] - p.caught + maxReach*min(next, 1)
		default:
			way.doubt += reach + steps
		}
		all = append(all, way)
	}
	return all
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

// pinNote marks the steps of a pin, for a fixture's reader and for a later shrink.
const pinNote = "pins a race"

func isPin(line scenario.Line) bool { return line.Note == pinNote }

// pinsIn counts the steps of a scenario that pins put there.
func pinsIn(sc *scenario.Scenario) int {
	return len(sc.Steps) - len(slices.DeleteFunc(slices.Clone(sc.Steps), isPin))
}

// into returns a scenario with the pin in it, under a name that no earlier pin has.
func (p pin) into(sc *scenario.Scenario) *scenario.Scenario {
	name := fmt.Sprintf("race-%d", 1+pinsIn(sc)/stepsOfPin)
	line := func(s scenario.Step) []scenario.Line { return []scenario.Line{{Step: s, Note: pinNote}} }
	return withSteps(sc, slices.Concat(
		sc.Steps[:p.from], line(p.hold(name)),
		sc.Steps[p.from:p.caught], line(step.AwaitHit{Name: name}),
		sc.Steps[p.caught:p.released], line(step.Sleep{For: arrival}), line(step.Release{Name: name}),
		sc.Steps[p.released:],
	))
}
