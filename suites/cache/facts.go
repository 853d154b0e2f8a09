package cache

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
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

	diskErrors []history.Span
	// snapshot is when etcd was first saved.
	snapshot time.Duration
	// clients and names are those that the run knew, the names by resource.
	clients []string
	names   map[string][]string
}

func newFacts(h *history.History) *facts {
	f := &facts{
		history:    h,
		faults:     h.Faults(),
		starts:     history.All[history.Start](h),
		exits:      history.All[history.Exit](h),
		notices:    history.All[noticed](h),
		quiets:     history.All[quiet](h),
		replies:    history.All[reply](h),
		truths:     history.All[truth](h),
		diskErrors: diskErrors(h),
		names:      map[string][]string{},
	}
	if len(history.All[lag](h)) > 0 {
		f.quiets = nil
	}
	for _, s := range slices.Backward(history.All[history.Step](h)) {
		if s.Value.Verb == (step.SnapshotEtcd{}).Verb() {
			f.snapshot = s.At
		}
	}
	for _, e := range f.replies {
		f.clients = including(f.clients, e.Value.Scope.Client)
	}
	for _, t := range f.truths {
		f.names[t.Value.Resource] = including(f.names[t.Value.Resource], t.Value.Object.Name)
	}
	return f
}

func including(words []string, word string) []string {
	if slices.Contains(words, word) {
		return words
	}
	return append(words, word)
}

// startBefore returns when the process that ran at some time was started.
func (f *facts) startBefore(at time.Duration) (started time.Duration) {
	for _, start := range f.starts {
		if start.At <= at {
			started = start.At
		}
	}
	return started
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

// offlineReads returns the gets and lists of steps and of the audit that the cache had to answer on its own. No answer
// counts only in the audit, where no fault is in the way.
func (f *facts) offlineReads() []history.Entry[reply] {
	return slices.DeleteFunc(slices.Clone(f.replies), func(e history.Entry[reply]) bool {
		r := e.Value
		hindered := r.Status == 0 && (!r.Ignored || f.tampered(scope{}, 0, e.At))
		return r.Informer || hindered || r.Verb != verbGet && r.Verb != verbList || !f.offline(r.Began, e.At)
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
	// streamed is set for a deletion that a streamed list delivered.
	streamed bool
	// unit is what the cache may store all or nothing of: the whole list, if the news came in one.
	unit scope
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
			all = append(all, delivery{Event: e.Event, scope: r.Scope.named(o.Name), object: o, unit: r.Scope, began: r.Began})
		}
		// A list delivers the deletions before its version by leaving those objects out.
		for _, t := range f.truths {
			o := t.Value.Object
			one := scope{r.Scope.Client, t.Value.Resource, o.Name}
			if listed, _ := r.find(o.Name); t.Value.Deleted && o.Version <= r.Version && r.Scope.covers(one) && listed.UID != o.UID {
				all = append(all, delivery{
					Event: e.Event, scope: one, object: o, deleted: true, streamed: r.Streamed, unit: r.Scope, began: r.Began,
				})
			}
		}
	}
	for _, e := range history.All[event](f.history) {
		v := e.Value
		d := delivery{Event: e.Event, scope: v.Scope, object: v.Object, unit: v.Scope, began: v.Opened}
		d.deleted = v.Type == string(watch.Deleted)
		if v.Type == string(watch.Added) { // It may be part of a streamed list.
			d.unit = v.Scope.named("")
		}
		all = append(all, d)
	}
	return all
}
