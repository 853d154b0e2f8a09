package cache

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/aftershock/aftershock/harness/history"
)

// facts is a history, arranged for the invariants.
type facts struct {
	history *history.History
	faults  []history.Span
	starts  []history.Entry[history.Start]
	exits   []history.Entry[history.Exit]
	notices []history.Entry[noticed]
	quiets  []history.Entry[quiet]
	replies []history.Entry[reply]
	truths  []history.Entry[truth]
}

func newFacts(h *history.History) *facts {
	return &facts{
		history: h,
		faults:  h.Faults(),
		starts:  history.All[history.Start](h),
		exits:   history.All[history.Exit](h),
		notices: history.All[noticed](h),
		quiets:  history.All[quiet](h),
		replies: history.All[reply](h),
		truths:  history.All[truth](h),
	}
}

// cutOff reports whether one fault kept the cache from the API server all the way from a to b.
func (f *facts) cutOff(a, b time.Duration) bool {
	return slices.ContainsFunc(f.faults, func(s history.Span) bool { return cutsOff(s) && s.From <= a && b <= s.To })
}

// restart returns the first start of the cache's program from a to b.
func (f *facts) restart(a, b time.Duration) (history.Event, bool) {
	for _, start := range f.starts {
		if a <= start.At && start.At <= b {
			return start.Event, true
		}
	}
	return history.Event{}, false
}

// offline reports whether, all the way from a to b, one process of the cache was cut off and knew it.
func (f *facts) offline(a, b time.Duration) bool {
	return slices.ContainsFunc(f.notices, func(n history.Entry[noticed]) bool {
		_, restarted := f.restart(n.At, b)
		return n.At <= a && f.cutOff(n.At, b) && !restarted
	})
}

// offlineReads returns the gets and lists of steps and of the audit that the cache answered on its own.
func (f *facts) offlineReads() []history.Entry[reply] {
	return slices.DeleteFunc(slices.Clone(f.replies), func(e history.Entry[reply]) bool {
		r := e.Value
		return r.Informer || r.Status == 0 || r.Verb != verbGet && r.Verb != verbList || !f.offline(r.Began, e.At)
	})
}

// readsOf returns those of the reads that say something about one object. A list that failed says nothing: it is
// always allowed to.
func readsOf(reads []history.Entry[reply], one scope) []history.Entry[reply] {
	return slices.DeleteFunc(slices.Clone(reads), func(e history.Entry[reply]) bool {
		return !e.Value.Scope.covers(one) || e.Value.Verb == verbList && !e.Value.ok()
	})
}

// deletedBy reports whether the API server had deleted an object by then.
func (f *facts) deletedBy(uid string, at time.Duration) bool {
	return slices.ContainsFunc(f.truths, func(t history.Entry[truth]) bool {
		return t.Value.Deleted && t.Value.Object.UID == uid && t.At <= at
	})
}

// A delivery is news of one object that reached a client: a version of it, or that it is deleted.
type delivery struct {
	history.Event
	scope   scope
	object  object
	deleted bool
	// began is when its request, or its watch, began.
	began time.Duration
}

// deliveries returns them all, with those of replies first.
func (f *facts) deliveries() []delivery {
	var all []delivery
	for _, e := range f.replies {
		r := e.Value
		if !r.ok() || r.Verb == verbDryRun {
			continue
		}
		for _, o := range r.Objects {
			all = append(all, delivery{Event: e.Event, scope: r.Scope.named(o.Name), object: o, began: r.Began})
		}
		// A list delivers the deletions before its version by leaving those objects out.
		for _, t := range f.truths {
			o := t.Value.Object
			one := scope{r.Scope.Client, t.Value.Resource, o.Name}
			if listed, _ := r.find(o.Name); t.Value.Deleted && o.Version <= r.Version && r.Scope.covers(one) && listed.UID != o.UID {
				all = append(all, delivery{Event: e.Event, scope: one, object: o, deleted: true, began: r.Began})
			}
		}
	}
	for _, e := range history.All[event](f.history) {
		v := e.Value
		all = append(all, delivery{Event: e.Event, scope: v.Scope, object: v.Object, deleted: v.Type == string(watch.Deleted), began: v.Opened})
	}
	return all
}
