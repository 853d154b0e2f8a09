package explore

import (
	"cmp"
	"fmt"
	"math"
	"slices"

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
	// Temporary names differ from run to run, so an operation is known by its kind and count.
	type counter struct {
		after int
		op    string
	}
	counts := map[counter]int{}
	for i, e := range ops {
		c := counter{after: lastBootStep(h, e.Event), op: e.Value.Op}
		counts[c]++
		for _, end := range endings {
			add := func(when, words string) {
				at := &step.Trigger{Name: pointName, Disk: &step.DiskMatch{Op: c.op, Nth: counts[c]}, When: when}
				points = append(points, armed(end.words+" "+words, end.arm(node, at), c.after))
			}
			before, after := "before "+inWords(e.Value), "after "+inWords(e.Value)
			if i > 0 {
				before = "after " + inWords(ops[i-1].Value) + ", just " + before
			}
			if i+1 < len(ops) {
				after += ", before " + inWords(ops[i+1].Value)
			}
			if end.changes(c.op) {
				add("before", before)
			}
			if c.op == "rename" && end.changes(c.op) || i+1 == len(ops) {
				add("after", "just "+after)
			}
		}
	}
	return points
}

// lastBootStep returns the number of the step in which the event's node last
// booted, or 0. A rule's count starts again at a boot, so it is armed after that step.
func lastBootStep(h *history.History, event history.Event) int {
	var id string
	var booted history.Event
	for _, start := range history.All[history.Start](h) {
		if start.Lane == event.Lane && start.At <= event.At && start.Value.BootID != id {
			id, booted = start.Value.BootID, start.Event
		}
	}
	number := 0
	for _, s := range history.All[history.Step](h) {
		if s.At <= booted.At {
			number = s.Value.Number
		}
	}
	return number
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
	type counter struct {
		node  string
		match step.RequestMatch
	}
	var points []suite.Point
	counts, seen := map[counter]int{}, map[step.RequestMatch]bool{}
	for _, e := range window[history.Request](h) {
		q := e.Value
		if !slices.Contains(nodes, q.Node) || !slices.Contains([]string{"create", "update", "patch", "delete"}, q.Verb) {
			continue
		}
		// A created object's name may be made up afresh in each run.
		match := step.RequestMatch{Link: q.Link, APIVerb: q.Verb, Resource: q.Resource, Subresource: cmp.Or(q.Subresource, linkapi.NoSubresource)}
		c := counter{node: q.Node, match: match}
		// A write with no effect is no point, but the link counts it.
		counts[c]++
		if match.Nth = counts[c]; q.DryRun || q.Status >= 400 || seen[match] || q.Resource == "leases" && match.Nth > 1 {
			continue
		}
		seen[match] = true
		for _, when := range []string{"before", "after"} {
			words := fmt.Sprintf("crash just %s %s %s (number %d of its kind)", when, q.Method, q.Path, match.Nth)
			points = append(points, armed(words, crash.arm(name, &step.Trigger{Name: pointName, Request: &match, When: when}), 0))
		}
	}
	return points
}
