package explore

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/faults"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/internal/linkapi"
)

const (
	// lull is a pause that ends a burst of a node's operations.
	lull = 50 * time.Millisecond
	// maxReach is the most steps over which an operation is held.
	maxReach = 8
)

// A trace is a run with every operation recorded, read for the pins that might force a proof.
type trace struct {
	ops      []operation
	rarity   map[scenario.Step]int
	began    []history.Entry[history.Step]
	stepAt   func(time.Duration) int
	midFault map[int]bool
	// work holds the steps that are no waits.
	work []int
	// Only the first steps may be pinned. The proof was seen during some of them, and first during cause.
	steps, cause int
	proof        []int
}

func newTrace(h *history.History, steps int, proof []int) trace {
	t := trace{ops: operations(h), began: history.All[history.Step](h), stepAt: stepAt(h), midFault: stepsMidFault(h), steps: steps}
	for _, i := range proof {
		// What the audit saw may be the work of the last step.
		t.proof = append(t.proof, min(i, steps-1))
	}
	var verbs []string
	for _, s := range t.began {
		verbs = append(verbs, s.Value.Verb)
	}
	t.work, t.rarity, t.cause = faults.Work(verbs), rarities(t.ops), causeIn(t.proof, len(t.began))
	return t
}

// An operation is something that a node did, and that a step can hold.
type operation struct {
	at time.Duration
	// lane is the node's disk or its link, and path that of the file or request.
	lane, path string
	// counted returns a hold that catches it as the nth of its kind.
	counted func(nth int) scenario.Step
}

// kind is equal for the operations that one hold counts.
func (op operation) kind() scenario.Step { return op.counted(0) }

// A burst is a run of one lane's operations with no lull in it.
type burst struct {
	// The lane was quiet from quiet until the burst began, and was last at work at last.
	quiet, last time.Duration
	// kinds holds the step during which each kind of operation last came.
	kinds map[scenario.Step]int
}

// observed returns the pins for what the run did by itself. What a program does in one burst is the window
// that a step can fall into, so the best pin stretches the last burst before the proof until that is seen.
func (t trace) observed() (all []pin) {
	bursts := map[string]burst{}
	for i, op := range t.ops {
		b, during := bursts[op.lane], t.stepAt(op.at)
		if b.kinds == nil || op.at-b.last >= lull {
			b = burst{quiet: b.last, kinds: map[scenario.Step]int{}}
		}
		before, again := b.kinds[op.kind()]
		b.last, b.kinds[op.kind()] = op.at, during
		if bursts[op.lane] = b; during < 0 || during >= min(t.steps, len(t.began)) || again && before == during {
			continue
		}
		// A hold that is set as soon as the node has gone quiet need not guess which step sets it to work.
		from := during
		for !again && from > max(0, during-maxReach) && b.quiet < t.began[from-1].At {
			from--
		}
		nth := 0
		for _, earlier := range t.ops[:i+1] {
			if earlier.at >= t.began[from].At && earlier.kind() == op.kind() {
				nth++
			}
		}
		p := pin{from: from, lane: op.lane, hold: op.counted(nth), doubt: t.rarity[op.kind()]}
		if again {
			p.doubt += 4
		}
		if t.cause < len(t.began) {
			p.doubt += 2 * bits.Len64(uint64((op.at-t.began[t.cause].At).Abs()/lull))
		}
		// Any step since may have caused the operation, or be one that must overlap with it.
		for p.caught = during + 1; p.caught > from; p.caught-- {
			all = append(all, p.releases(t.steps, t.proof)...)
			if p.caught <= t.cause {
				p.doubt += 3
			}
		}
	}
	return all
}

// provoked returns pins that repeat an earlier step just before the cause, and hold what it makes the node do. What a
// program does by chance, such as an informer's new list, some step usually makes it do every time. The
// likeliest step is one whose work came nearest to the files or requests of the cause.
func (t trace) provoked() (all []pin) {
	if t.cause >= len(t.began) {
		return nil
	}
	var near []operation
	for _, op := range t.ops {
		if (op.at - t.began[t.cause].At).Abs() < gap {
			near = append(near, op)
		}
	}
	places := t.beforeCause()
	works, nearness, nearest := t.works(), map[int]int{}, 0
	for n, ops := range works {
		for _, op := range ops {
			for _, other := range near {
				if op.lane == other.lane {
					nearness[n] = max(nearness[n], sharedDepth(op.path, other.path))
				}
			}
		}
		nearest = max(nearest, nearness[n])
	}
	for n := slices.Max(places) - 1; n >= 0; n-- {
		listed, order := firsts{}, 0
		for _, op := range works[n] {
			if !listed.is(op.kind()) {
				continue
			}
			// The more a step makes it do, the wider the window. Its first operations depend least on earlier steps.
			doubt := t.rarity[op.kind()] + 2*min(nearest-nearness[n], 3) + max(5-bits.Len(uint(len(works[n]))), 0)
			if _, onDisk := op.kind().(step.HoldDisk); onDisk {
				doubt, order = doubt+order, order+1
			}
			for _, at := range places {
				all = append(all, pin{from: at, caught: at, released: t.cause + 1, lane: op.lane, hold: op.counted(1), repeats: n + 1, doubt: doubt})
				doubt += 4
			}
		}
	}
	return all
}

// beforeCause returns where a hold may be set, with no fault in force, the likelier place first: just before the cause,
// and before all the steps that led up to it with no wait between them. Their effects may have been late.
func (t trace) beforeCause() []int {
	narrow, wide := t.cause, t.cause
	for wide > 0 && !slices.Contains(t.work, wide) {
		wide--
	}
	for wide > max(t.cause-maxReach, 0) && slices.Contains(t.work, wide-1) {
		wide--
	}
	for _, at := range []*int{&narrow, &wide} {
		for *at > 0 && t.midFault[*at] {
			*at--
		}
	}
	if !slices.Contains(t.work, t.cause) {
		narrow, wide = wide, narrow
	}
	return slices.Compact([]int{narrow, wide})
}

// works gives each operation to the last step that set a node to work, with no fault in force.
func (t trace) works() map[int][]operation {
	calls := map[int]bool{}
	for _, op := range t.ops {
		if _, request := op.kind().(step.HoldRequest); request {
			calls[t.stepAt(op.at)] = true
		}
	}
	// Where the nodes make requests, a step that led to none has left them alone.
	starts := slices.DeleteFunc(slices.Clone(t.work), func(n int) bool { return len(calls) > 0 && !calls[n] })
	works := map[int][]operation{}
	for _, op := range t.ops {
		during := t.stepAt(op.at)
		i, _ := slices.BinarySearch(starts, during+1)
		if i > 0 && !t.midFault[during] && !t.midFault[starts[i-1]] && faults.RowOf(t.began[starts[i-1]].Value.Verb).Step == nil && op.at-t.began[starts[i-1]].At < 2*gap {
			works[starts[i-1]] = append(works[starts[i-1]], op)
		}
	}
	return works
}

// sharedDepth counts the parts with which two paths begin alike.
func sharedDepth(a, b string) (n int) {
	for x, y := strings.Split(a, "/"), strings.Split(b, "/"); n < min(len(x), len(y)) && x[n] == y[n]; {
		n++
	}
	return n
}

// rarities gives each kind of operation a doubt, which grows with its count over that of its lane's rarest:
// that best marks what a program is in the middle of.
// A request starts with some: most are a step's own, and to hold one only stalls that step.
func rarities(ops []operation) map[scenario.Step]int {
	often, least, doubt := map[scenario.Step]int{}, map[string]int{}, map[scenario.Step]int{}
	for _, op := range ops {
		often[op.kind()]++
	}
	for _, op := range ops {
		least[op.lane] = min(cmp.Or(least[op.lane], len(ops)), often[op.kind()])
	}
	for _, op := range ops {
		doubt[op.kind()] = bits.Len(uint(often[op.kind()] / least[op.lane]))
		if _, request := op.kind().(step.HoldRequest); request {
			doubt[op.kind()] += 4
		}
	}
	return doubt
}

// releases completes a pin in each way: after the next few steps, or after a part of the proof. The
// first part counts most, since it is nearest to the cause.
func (p pin) releases(steps int, proof []int) (all []pin) {
	for p.released = p.caught + 1; p.released <= min(p.caught+maxReach, steps); p.released++ {
		reach, way := p.released-p.caught, p
		next := slices.IndexFunc(proof, func(step int) bool { return step >= p.released-1 })
		switch {
		case next >= 0 && proof[next] == p.released-1:
			way.doubt += reach - 1 + maxReach*min(next, 1)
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
		ops = append(ops, operation{at: e.At, lane: e.Lane, path: e.Value.Path, counted: func(nth int) scenario.Step {
			return step.HoldDisk{Node: e.Lane, DiskMatch: step.DiskMatch{Op: e.Value.Op, Nth: nth}}
		}})
	}
	for _, e := range history.All[history.Request](h) {
		q := e.Value
		if !slices.Contains([]string{"get", "list", "create", "update", "patch", "delete"}, q.Verb) || q.Resource == "leases" {
			continue
		}
		// A read is overtaken on its way back, and a write on its way there.
		when := map[bool]string{true: "after"}[q.Verb == "get" || q.Verb == "list"]
		ops = append(ops, operation{at: e.At, lane: e.Lane, path: q.Path, counted: func(nth int) scenario.Step {
			return step.HoldRequest{When: when, RequestMatch: step.RequestMatch{
				Link: q.Link, APIVerb: q.Verb, Resource: q.Resource, Subresource: cmp.Or(q.Subresource, linkapi.NoSubresource), Nth: nth,
			}}
		}})
	}
	slices.SortStableFunc(ops, func(a, b operation) int { return cmp.Compare(a.at, b.at) })
	return ops
}
