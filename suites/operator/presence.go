package operator

import (
	"maps"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

// This file follows whether the operator is there to see its work: which nodes are up, and which watches open.

// roleOf takes the number off a node's name.
func roleOf(node string) string {
	return strings.TrimSuffix(strings.TrimRight(node, "0123456789"), "-")
}

// A watcher is one node's watch of one resource.
type watcher struct{ node, resource string }

type watches struct {
	// open is false for a watch that a fault has ended and that has not been opened again.
	open map[watcher]bool
	// ever holds every resource that has been watched, with a role in place of the node.
	ever map[watcher]bool
}

func newWatches() watches { return watches{map[watcher]bool{}, map[watcher]bool{}} }

// opened notes a watch, and reports whether it is more than the routine renewal of one.
func (ws watches) opened(node, resource string) bool {
	was := ws.open[watcher{node, resource}]
	ws.open[watcher{node, resource}], ws.ever[watcher{roleOf(node), resource}] = true, true
	return !was
}

func (ws watches) forget(node string) {
	maps.DeleteFunc(ws.open, func(w watcher, _ bool) bool { return w.node == node })
}

// endBy closes the watches that a fault ends, given the arguments of its step.
func (ws watches) endBy(f history.Fault, args string) {
	if f.Link != "" && !strings.HasSuffix(f.Link, "-"+harness.APIServer) {
		return
	}
	if !harness.Has(history.Span{Verb: f.Verb}, step.EndsWatches) && f.Mode != "refuse" {
		return
	}
	// What does not parse leaves every watch to be waited for.
	var only struct{ Resource string }
	_ = yaml.Unmarshal([]byte(args), &only)
	for w := range ws.open {
		named := only.Resource == "" || strings.HasPrefix(w.resource+".", only.Resource+".")
		if named && (f.Node == "" || f.Node == w.node) {
			ws.open[w] = false
		}
	}
}

// missing names a resource that the operator used to watch and does not now, or returns "".
func (ws watches) missing() string {
	unwatched := maps.Clone(ws.ever)
	for w, open := range ws.open {
		if !open {
			return w.resource
		}
		delete(unwatched, watcher{roleOf(w.node), w.resource})
	}
	for w := range unwatched {
		return w.resource
	}
	return ""
}

// A replica is the program on one node.
type replica struct {
	started time.Duration
	// called is set once it has made a request, and calls once it has since it last started.
	called, calls bool
	// lived is how long it ran before it last ended, if it ended by itself.
	lived time.Duration
	// exits are the times at which it has ended by itself since the last fault.
	exits []time.Duration
}

type replicas map[string]*replica

// manyExits is how many show that one exit leads to the next.
const manyExits = 3

func (all replicas) of(node string) *replica {
	if all[node] == nil {
		all[node] = &replica{}
	}
	return all[node]
}

// find returns the first node that fits, or "".
func (all replicas) find(fits func(*replica) bool) string {
	for _, node := range slices.Sorted(maps.Keys(all)) {
		if fits(all[node]) {
			return node
		}
	}
	return ""
}

func (all replicas) excuseExits() {
	for _, r := range all {
		r.exits = nil
	}
}

func (r *replica) ended(at time.Duration, forced bool) {
	r.calls, r.lived = false, 0
	if !forced {
		r.lived, r.exits = at-r.started, append(r.exits, at)
	}
}

// silent is true of one that has not called the API server since it started, as it did before.
func (r *replica) silent() bool { return r.called && !r.calls }

// exitingFor is how long it has been exiting again and again.
func (r *replica) exitingFor() time.Duration {
	if len(r.exits) < manyExits {
		return 0
	}
	return r.exits[len(r.exits)-1] - r.exits[0]
}
