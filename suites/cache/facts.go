package cache

import (
	"cmp"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/suites/internal/timeline"
)

// facts is a history, arranged for the invariants.
type facts struct {
	truths
	excuses
	// detailed is set if the history has an edition.
	detailed bool

	starts   []history.Entry[history.Start]
	notices  []history.Entry[noticed]
	quiets   []history.Entry[quiet]
	listings []history.Entry[listing]
	replies  []history.Entry[reply]
	events   []history.Entry[event]
	// lists are each view's that succeeded. scopes are what its lists and watches asked for, but for a name alone.
	lists  map[scope][]history.Entry[reply]
	scopes map[scope][]scope
}

func newFacts(h *history.History) *facts {
	f := &facts{
		truths:   newTruths(history.All[truth](h)),
		detailed: len(history.All[edition](h)) > 0,
		starts:   history.All[history.Start](h),
		notices:  history.All[noticed](h),
		listings: history.All[listing](h),
		replies:  history.All[reply](h),
		events:   history.All[event](h),
		lists:    map[scope][]history.Entry[reply]{},
		scopes:   map[scope][]scope{},
	}
	if len(history.All[lag](h)) == 0 {
		f.quiets = history.All[quiet](h)
	}
	for _, e := range f.replies {
		if view := e.Value.Scope.view(); e.Value.Verb == verbList && e.Value.ok() {
			f.lists[view] = append(f.lists[view], e)
		}
	}
	for _, l := range f.listings {
		if s := l.Value.Scope; s.Name == "" || s.filtered() {
			f.scopes[s.view()] = including(f.scopes[s.view()], s)
		}
	}
	f.findExcuses(h)
	return f
}

// startBefore returns when the process that ran at some time was started.
func (f *facts) startBefore(at time.Duration) time.Duration {
	start, _ := timeline.Last(f.starts, at)
	return start.At
}

// startFrom returns the first start of the cache's program at or after a time.
func (f *facts) startFrom(at time.Duration) (history.Event, bool) {
	if later := timeline.From(f.starts, at); len(later) > 0 {
		return later[0].Event, true
	}
	return history.Event{}, false
}

// cutOff reports whether one fault kept the cache from the API server all the way from a to b.
func (f *facts) cutOff(a, b time.Duration) bool { return f.cuts.Cover(a, b) }

// offline reports whether, all the way from a to b, one process of the cache was cut off and knew it.
func (f *facts) offline(a, b time.Duration) bool {
	notice, noticed := timeline.Last(f.notices, a)
	start, restarted := f.startFrom(notice.At)
	return noticed && f.cutOff(notice.At, b) && (!restarted || start.At > b)
}

// A read is a get or a list, of a step or of the audit, that the cache had to answer on its own.
type read struct {
	history.Entry[reply]
	served map[string]object
	// lacks has, for each object that a whole list leaves out and the API server would have listed, the version from
	// which it would have.
	lacks []history.Entry[truth]
}

// neverOnline reports whether a read was answered by a process that has been cut off all its life, and so from disk.
func (f *facts) neverOnline(r *read) bool { return f.cutOff(f.startBefore(r.Value.Began), r.At) }

// offlineReads returns them in order. No answer counts only in the audit, where no fault is in the way.
func (f *facts) offlineReads() (reads []*read) {
	cursors := map[scope]*cursor{}
	for _, e := range f.replies {
		r := e.Value
		hindered := r.Status == 0 && (!r.Ignored || f.tampered(scope{}, 0, e.At))
		if r.Informer || hindered || r.Verb != verbGet && r.Verb != verbList || !f.offline(r.Began, e.At) {
			continue
		}
		next := &read{Entry: e, served: byKey(r.Objects)}
		if selection := r.Scope.selection(); r.wholeList() {
			if cursors[selection] == nil {
				cursors[selection] = &cursor{ahead: f.course(selection), selected: map[string]history.Entry[truth]{}}
			}
			next.lacks = cursors[selection].lacking(next.served, e.At)
		}
		reads = append(reads, next)
	}
	slices.SortStableFunc(reads, func(a, b *read) int { return cmp.Compare(a.Value.Began, b.Value.Began) })
	return reads
}

func byKey(objects []object) map[string]object {
	keyed := make(map[string]object, len(objects))
	for _, o := range slices.Backward(objects) {
		keyed[o.Name] = o
	}
	return keyed
}

// A sighting is what one read says of one object.
type sighting struct {
	*read
	one   scope
	got   object
	found bool
	// since is the version from which the API server would have put it in a list that lacks it.
	since uint64
}

// sightings returns, in order, each object that was served offline or ought to have been. A list that failed says
// nothing, nor does a get of less than a whole object: they are always allowed to.
func sightings(reads []*read) (all []sighting) {
	for _, r := range reads {
		s := r.Value.Scope
		for _, o := range r.Value.Objects {
			if o.Version != 0 { // One with no version was invented, which is all that there is to say of it.
				all = append(all, sighting{read: r, one: s.named(o.Name), got: o, found: true})
			}
		}
		if _, found := r.served[s.Name]; r.Value.Verb == verbGet && !found && s.Form == "" {
			all = append(all, sighting{read: r, one: s})
		}
		for _, t := range r.lacks {
			all = append(all, sighting{read: r, one: s.named(t.Value.Object.Name), since: t.Value.Object.Version})
		}
	}
	return all
}
