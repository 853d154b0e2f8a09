package operator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

// pointName is the name of a point's fault in its scenario.
const pointName = "sweep"

// A recording is the history of a fixture that a sweep puts its faults into.
type recording struct {
	// node is the node or role to sweep, and from the same as a match on requests.
	node, from string
	steps      []history.Entry[history.Step]
	edits      []history.Entry[edit]
	// writes are the node's attempts since the first step, and watched what it ever watched.
	writes  []history.Entry[history.Request]
	watched map[string]bool
	// crowded holds the resources in which it also wrote objects that are masked whole.
	crowded map[string]bool
	// trail is how long a point waits to be reached after the last step.
	trail time.Duration
}

func points(h *history.History, node string) []harness.Point {
	r := recording{node: node, steps: history.All[history.Step](h), edits: history.All[edit](h), watched: map[string]bool{}, trail: 2 * time.Second}
	if node != roleOperator {
		r.from = node
	}
	hidden := masksOf(h)
	r.crowded = map[string]bool{}
	began, _ := h.Began(history.Scenario)
	ended, _ := h.Began(history.Healing)
	// What follows the last state is the audit's doing.
	judged := history.Never
	for _, s := range history.All[state](h) {
		judged = s.At
	}
	for _, q := range history.All[history.Request](h) {
		switch {
		case r.from != "" && q.Value.Node != r.from, q.At > judged:
		case q.Value.Verb == "watch" && succeeded(q.Value):
			r.watched[objectOf(q.Value).Resource] = true
		case isWrite(q.Value) && hidden.hideObject(objectOf(q.Value)):
			r.crowded[objectOf(q.Value).Resource] = true
		case mutates(q.Value) && !incidental(q.Value) && q.At >= began:
			r.writes, r.trail = append(r.writes, q), max(r.trail, (2*(q.At-ended)).Round(time.Second))
		}
	}
	return slices.Concat(r.writePoints(), r.stallPoints())
}

// writePoints puts a crash before each write, a crash after it, and the loss of its reply.
// A write is known by its kind and count, since a name may be made up afresh in each run.
func (r recording) writePoints() (points []harness.Point) {
	// A rule before a write counts every attempt, and one after it only those that succeeded.
	// Both count dry runs, and each node's requests apart.
	type counter struct {
		node string
		kind step.RequestMatch
	}
	attempts, successes := map[counter]int{}, map[counter]int{}
	for _, e := range r.writes {
		q := e.Value
		kind := step.RequestMatch{Link: link, From: r.from, APIVerb: q.Verb, Resource: objectOf(q).Resource, Subresource: cmp.Or(q.Subresource, "-")}
		if r.crowded[kind.Resource] {
			// The link would count the masked writes too, such as the renewals of a lock.
			kind.Namespace, kind.Object = q.Namespace, q.Name
		}
		c := counter{q.Node, kind}
		if attempts[c]++; !succeeded(q) {
			continue
		}
		if successes[c]++; q.DryRun {
			continue
		}
		before, after := kind, kind
		before.Nth, after.Nth = attempts[c], successes[c]
		add := func(words string, nth int, fault harness.Step) {
			p := harness.Point{Words: fmt.Sprintf("%s %s (number %d of its kind)", words, inWords(q), nth), After: map[int][]harness.Step{0: {fault}}}
			p.After[len(r.steps)] = append(p.After[len(r.steps)], step.AwaitHit{Name: pointName, Within: r.trail})
			points = append(points, p)
		}
		add("crash just before", before.Nth, step.Crash{Node: r.node, At: &step.Trigger{Name: pointName, Request: &before, When: "before"}})
		add("crash just after", after.Nth, step.Crash{Node: r.node, At: &step.Trigger{Name: pointName, Request: &after, When: "after"}})
		add("lost reply to", after.Nth, step.DropReply{Name: pointName, RequestMatch: after})
	}
	return points
}

func inWords(q history.Request) string {
	o := objectOf(q)
	o.Name = cmp.Or(o.Name, "*")
	return strings.TrimSpace(fmt.Sprintf("the %s of %s %s", q.Verb, o, q.Subresource))
}

// stallPoints hold a watch back over some steps, and end it so that the operator must list again.
func (r recording) stallPoints() (points []harness.Point) {
	// stall covers the steps from first to last, counting from 1.
	stall := func(words string, o id, first, last int) {
		points = append(points, harness.Point{Words: fmt.Sprintf("stall that hides %s, and ends in a relist", words), After: map[int][]harness.Step{
			first - 1: {step.HoldEvent{Name: pointName, EventMatch: step.EventMatch{Link: link, From: r.from, Resource: o.Resource, Namespace: o.Namespace, Object: o.Name}}},
			last: {
				step.AwaitHit{Name: pointName, Within: r.trail},
				step.EndWatch{Link: link, From: r.from, Resource: o.Resource},
				step.Release{Name: pointName},
			},
		}})
	}
	for i, e := range r.edits {
		o, at, later := e.Value.Object, r.stepAt(e.At), r.edits[i+1:]
		if next := slices.IndexFunc(later, func(l history.Entry[edit]) bool { return l.Value.Object == o }); next >= 0 && r.watched[o.Resource] {
			until := r.stepAt(later[next].At)
			stall(fmt.Sprintf("%s as it is between steps %d and %d", o, at, until), o, at, until)
		}
		if e.Value.Verb == (Delete{}).Verb() && r.watched[o.Resource] {
			stall(fmt.Sprintf("the deletion of %s in step %d", o, at), o, at, at)
		}

		// What the operator makes has passing states too.
		last, until := len(r.steps), history.Never
		if len(later) > 0 {
			last, until = r.stepAt(later[0].At)-1, later[0].At
		}
		written := map[string]bool{}
		for _, q := range r.writes {
			if resource := objectOf(q.Value).Resource; q.At >= r.steps[at-1].At && q.At < until && succeeded(q.Value) && !q.Value.DryRun && resource != o.Resource && r.watched[resource] {
				written[resource] = true
			}
		}
		for _, resource := range slices.Sorted(maps.Keys(written)) {
			stall(fmt.Sprintf("what becomes of %s after step %d", resource, at), id{Resource: resource}, at, max(last, at))
		}
	}
	return points
}

// stepAt returns the number of the step that had last begun at a time.
func (r recording) stepAt(at time.Duration) int {
	number := 1
	for _, s := range r.steps {
		if s.At <= at {
			number = s.Value.Number
		}
	}
	return number
}
