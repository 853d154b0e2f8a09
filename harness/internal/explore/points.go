package explore

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/suite"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/internal/linkapi"
)

// pointName is the name of a point's armed fault in its scenario.
const pointName = "sweep"

// armed is the point that arms a fault after some of the fixture's steps, and waits for it after the last.
func armed(words string, fault scenario.Step, after int) suite.Point {
	return suite.Point{Words: words, After: map[int][]scenario.Step{
		after:       {fault},
		math.MaxInt: {step.AwaitHit{Name: pointName, Within: 3 * trail}},
	}}
}

// An ending is a way to end a node, with the operations that change what then survives on its disk.
type ending struct {
	words   string
	arm     func(node string, at *step.Trigger) scenario.Step
	changes func(op string) bool
}

func isSync(op string) bool { return op == "fsync" || op == "fsync-dir" }

var (
	crash = ending{
		words:   "crash",
		arm:     func(node string, at *step.Trigger) scenario.Step { return step.Crash{Node: node, At: at} },
		changes: func(op string) bool { return !isSync(op) },
	}
	endings = []ending{crash, {
		words:   "power cut",
		arm:     func(node string, at *step.Trigger) scenario.Step { return step.PowerCut{Node: node, At: at} },
		changes: isSync,
	}, {
		words: "power cut that keeps names",
		arm: func(node string, at *step.Trigger) scenario.Step {
			return step.PowerCut{Node: node, Keep: "names", At: at}
		},
		changes: func(op string) bool { return op != "write" && op != "fsync-dir" },
	}}
)

// window returns the records of one type that fell within the scenario.
func window[T history.Record](h *history.History) []history.Entry[T] {
	from, _ := h.Began(history.Scenario)
	to, _ := h.Began(history.Healing)
	return slices.DeleteFunc(history.All[T](h), func(e history.Entry[T]) bool { return e.At < from || e.At > to })
}

// diskPoints picks the points among a node's disk operations. Of the moments
// that leave the same disk behind, it takes the last, when the program has
// promised most: just before the next operation that changes what survives. It
// adds the first after a rename, which commits, and the one after the last operation.
func diskPoints(h *history.History, node string) []suite.Point {
	ops := slices.DeleteFunc(window[history.DiskOp](h), func(e history.Entry[history.DiskOp]) bool { return e.Lane != node })
	var points []suite.Point
	for i, e := range ops {
		armAfter, nth := aim(h, ops[:i+1])
		if nth == 0 {
			continue
		}
		op := e.Value.Op
		for _, end := range endings {
			add := func(when, words string) {
				at := &step.Trigger{Name: pointName, Disk: &step.DiskMatch{Op: op, Nth: nth}, When: when}
				points = append(points, armed(end.words+" "+words, end.arm(node, at), armAfter))
			}
			before, after := "before "+inWords(e.Value), "after "+inWords(e.Value)
			if i > 0 {
				before = "after " + inWords(ops[i-1].Value) + ", just " + before
			}
			if i+1 < len(ops) {
				after += ", before " + inWords(ops[i+1].Value)
			}
			if end.changes(op) {
				add("before", before)
			}
			if op == "rename" && end.changes(op) || i+1 == len(ops) {
				add("after", "just "+after)
			}
		}
	}
	return points
}

// aim returns how a rule finds the last of a node's operations: armed after some steps, as the nth of its kind, since
// temporary names differ from run to run. Nth is 0 if no rule can. Like the trace, a rule counts operations that fail.
func aim(h *history.History, ops []history.Entry[history.DiskOp]) (after, nth int) {
	last := ops[len(ops)-1]
	since := func(from time.Duration) (n int) {
		for _, e := range ops {
			if e.At >= from && e.Value.Op == last.Value.Op {
				n++
			}
		}
		return n
	}
	booted := lastBoot(h, last.Event)
	steps := history.All[history.Step](h)
	begun := slices.IndexFunc(steps, func(s history.Entry[history.Step]) bool { return s.At > booted })
	if begun < 0 {
		begun = len(steps)
	}
	// A rule's count starts again at a boot. Armed ahead of the boot's step, it misses none of the recovery's writes.
	nth = since(booted)
	switch {
	case begun == 0:
		return 0, nth
	case since(steps[begun-1].At)-nth < nth:
		return begun - 1, nth
	case begun < len(steps): // It would have fired before the boot.
		return begun, since(steps[begun].At)
	}
	return 0, 0
}

// lastBoot returns when the event's node last booted.
func lastBoot(h *history.History, event history.Event) (at time.Duration) {
	var id string
	for _, start := range history.All[history.Start](h) {
		if start.Lane == event.Lane && start.At <= event.At && start.Value.BootID != id {
			id, at = start.Value.BootID, start.At
		}
	}
	return at
}

func inWords(op history.DiskOp) string {
	switch op.Op {
	case "rename":
		return fmt.Sprintf("the rename of %s to %s", op.Path, op.To)
	case "fsync":
		return "the sync of " + op.Path
	case "fsync-dir":
		return "the sync of the directory " + op.Path
	case "create":
		return "the creation of " + op.Path
	default:
		return fmt.Sprintf("the %s of %s", op.Op, op.Path)
	}
}

// requestPoints puts a crash just before and just after each of the nodes' writes
// to the API server. Renewals of a lease are all alike, so only the first counts.
func requestPoints(h *history.History, name string, nodes []string) []suite.Point {
	// Each route counts for itself, and a rule before a write counts more than one after it.
	type counter struct {
		route, node, when string
		match             step.RequestMatch
	}
	var points []suite.Point
	counts, seen := map[counter]int{}, map[counter]bool{}
	for _, e := range window[history.Request](h) {
		q := e.Value
		if !slices.Contains(nodes, q.Node) || !slices.Contains([]string{"create", "update", "patch", "delete"}, q.Verb) {
			continue
		}
		// A created object's name may be made up afresh in each run.
		kind := step.RequestMatch{
			Link: q.Link, APIVerb: q.Verb, Resource: q.Resource, Subresource: cmp.Or(q.Subresource, linkapi.NoSubresource),
		}
		for _, when := range []string{"before", "after"} {
			if when == "after" && !linkapi.Accepted(q.Status) {
				continue
			}
			c, match := counter{e.Lane, q.Node, when, kind}, kind
			counts[c]++
			match.Nth = counts[c]
			point := counter{when: when, match: match}
			if q.Resource == "leases" {
				point.match = kind
			}
			// A write with no effect is no point, though the link counts it. One with no reply may have had an effect.
			if q.DryRun || q.Status != 0 && !linkapi.Accepted(q.Status) || seen[point] {
				continue
			}
			seen[point] = true
			words := fmt.Sprintf("crash just %s %s %s (number %d of its kind)", when, q.Method, q.Path, match.Nth)
			at := &step.Trigger{Name: pointName, Request: &match, When: when}
			points = append(points, armed(words, crash.arm(name, at), 0))
		}
	}
	return points
}
