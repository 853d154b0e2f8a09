package operator

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/suites/internal/faults"
)

func resourceOf(q history.Request) schema.GroupVersionResource {
	if parts := strings.Split(q.Path, "/"); len(parts) > 3 && parts[1] == "apis" {
		return schema.GroupVersionResource{Group: parts[2], Version: parts[3], Resource: q.Resource}
	}
	return schema.GroupVersionResource{Version: "v1", Resource: q.Resource}
}

func objectOf(q history.Request) id {
	return id{resourceOf(q).GroupResource().String(), q.Namespace, q.Name}
}

func succeeded(q history.Request) bool { return q.Status > 0 && q.Status < http.StatusBadRequest }

// isWrite reports whether a request is meant to change an object that is compared.
func isWrite(q history.Request) bool {
	return slices.Contains([]string{"create", "update", "patch", "delete"}, q.Verb) && !q.DryRun &&
		!slices.Contains([]string{"events", "events.events.k8s.io", "leases.coordination.k8s.io"}, objectOf(q).Resource) &&
		!slices.Contains([]string{"authentication.k8s.io", "authorization.k8s.io"}, resourceOf(q).Group) &&
		!slices.Contains([]string{"token", "exec", "attach", "portforward", "proxy"}, q.Subresource)
}

// A watcher is one node's watch of one resource.
type watcher struct{ node, resource string }

// A tally is how often an object has been written, and when last.
type tally struct {
	count int
	last  time.Duration
}

// activity is what the history says so far of the operator's progress.
type activity struct {
	masks masks
	read  int
	// args are those of the step that is running.
	args string

	// upsets counts new watches, exits and faults, and attempts the writes, whatever came of them.
	upsets, attempts   int
	writes             map[id]tally
	requests, renewals int
	// reads counts its gets and lists of anything but a lease.
	reads int
	// exits counts the times that it ended by itself.
	exits  int
	leader string
	// open is false for a watch that a fault has ended and that has not been opened again.
	open map[watcher]bool
	// watched holds every resource that it has had a watch of.
	watched map[string]bool
	// refusedFor is the longest that one fault has kept failing its operations. A back-off that doubles is as long again.
	refusedFor   time.Duration
	firstRefusal map[int]time.Duration
}

func newActivity(m masks) *activity {
	return &activity{masks: m, writes: map[id]tally{}, open: map[watcher]bool{}, watched: map[string]bool{}, firstRefusal: map[int]time.Duration{}}
}

// catchUp reads what is new in the history, and returns the writes among it that may have taken effect.
func (a *activity) catchUp(h *history.History) (writes []history.Request) {
	for i := a.read; i < len(h.Events); i++ {
		one := &history.History{Events: h.Events[i : i+1]}
		for _, e := range history.All[history.Request](one) {
			if a.request(e.Value, e.At) {
				writes = append(writes, e.Value)
			}
		}
		for _, e := range history.All[history.Step](one) {
			a.args = e.Value.Args
		}
		for _, e := range history.All[history.Fault](one) {
			a.fault(e.Value, e.At)
		}
		for _, e := range history.All[history.Exit](one) {
			if a.forget(e.Lane); !e.Value.Forced {
				a.exits++
			}
		}
	}
	a.read = len(h.Events)
	return writes
}

func (a *activity) request(q history.Request, at time.Duration) (wrote bool) {
	if isWrite(q) && !a.masks.hideObject(objectOf(q)) {
		a.attempts++
		a.writes[objectOf(q)] = tally{a.writes[objectOf(q)].count + 1, at}
		// A write that got no reply may have landed all the same.
		wrote = succeeded(q) || q.Status == 0
	}
	if (q.Verb == "get" || q.Verb == "list") && q.Resource != "leases" {
		a.reads++
	}
	if !succeeded(q) {
		return wrote
	}
	a.requests++
	switch {
	case q.Verb == "watch":
		a.upsets++
		a.open[watcher{q.Node, objectOf(q).Resource}], a.watched[objectOf(q).Resource] = true, true
	case q.Resource == "leases" && (q.Verb == "update" || q.Verb == "patch"):
		a.renewals++
		a.leader = q.Node
	case wrote && a.renewals == 0:
		a.leader = q.Node
	}
	return wrote
}

func (a *activity) forget(node string) {
	a.upsets++
	maps.DeleteFunc(a.open, func(w watcher, _ bool) bool { return w.node == node })
}

func (a *activity) fault(f history.Fault, at time.Duration) {
	if f.Stage == history.Armed {
		return
	}
	a.upsets++
	span := history.Span{Verb: f.Verb}
	if f.Stage == history.Bit && span.Is(step.FailRequest{}, step.DropReply{}, step.FailDisk{}) {
		a.firstRefusal[f.ID] = cmp.Or(a.firstRefusal[f.ID], at)
		a.refusedFor = max(a.refusedFor, at-a.firstRefusal[f.ID])
	}
	if f.Stage != history.Injected {
		return
	}
	var only struct{ Resource string }
	switch {
	case span.Is(step.PowerCut{}):
		a.forget(f.Node)
		return
	case span.Is(step.EndWatch{}):
		// What does not parse leaves every watch to be waited for.
		_ = yaml.Unmarshal([]byte(a.args), &only)
	case !span.Is(step.Reset{}) && f.Mode != "refuse" && !faults.RestartsAPIServer(span):
		return
	}
	for w := range a.open {
		if (f.Node == "" || f.Node == w.node) && strings.HasPrefix(w.resource+".", strings.TrimPrefix(only.Resource+".", ".")) {
			a.open[w] = false
		}
	}
}

// blindTo names a resource that the operator used to watch and does not now, or returns "".
func (a *activity) blindTo() string {
	missing := maps.Clone(a.watched)
	for w, open := range a.open {
		if !open {
			return w.resource
		}
		delete(missing, w.resource)
	}
	for resource := range missing {
		return resource
	}
	return ""
}
