package cache

import (
	"net/http"
	"sort"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/aftershock/aftershock/harness/history"
)

// A delivery is news of one object that reached a client: a version of it, or that it is gone.
type delivery struct {
	history.Event
	scope  scope
	object object
	// gone says how the client learnt that it is gone, in the words of a signature.
	gone string
	// from is the scope that was asked for.
	from scope
	// unit is what the cache may store all or nothing of: the whole list, if the news came in one.
	unit scope
	// began is when its request, or its watch, began.
	began time.Duration
}

// versions returns the deliveries of objects, with those of replies first.
func (f *facts) versions() (all []delivery) {
	for _, e := range f.replies {
		r := e.Value
		if !r.ok() || r.Verb == verbDryRun || r.feigned() {
			continue
		}
		for _, o := range r.Objects {
			all = append(all, delivery{e.Event, r.Scope.named(o.Name), o, "", r.Scope, r.Scope, r.Began})
		}
	}
	for _, e := range f.events {
		v := e.Value
		switch watch.EventType(v.Type) {
		case watch.Added: // It may be part of a streamed list.
			all = append(all, delivery{e.Event, v.Scope, v.Object, "", v.Watch, v.Scope.view(), v.Opened})
		case watch.Modified:
			all = append(all, delivery{e.Event, v.Scope, v.Object, "", v.Watch, v.Scope, v.Opened})
		}
	}
	return all
}

// removals returns the deliveries of objects' ends, with those of replies first.
func (f *facts) removals(seen []sighting) []delivery {
	all := f.omissions(seen)
	for _, e := range f.replies {
		r := e.Value
		d := delivery{Event: e.Event, scope: r.Scope, from: r.Scope, unit: r.Scope, began: r.Began}
		switch {
		case !f.detailed || f.cuts.Overlap(r.Began, e.At):
			continue
		case r.Gone:
			d.gone = deletedThroughCache
		case r.Verb == verbGet && r.Status == http.StatusNotFound && r.Match == "":
			d.gone = notFound
		default:
			continue
		}
		all = append(all, d)
	}
	for _, e := range f.events {
		v := e.Value
		if v.Type != string(watch.Deleted) {
			continue
		}
		d := delivery{e.Event, v.Scope, v.Object, deletedByEvent, v.Watch, v.Scope, v.Opened}
		end, deleted := f.deletions[v.Object.UID]
		if v.Watch.filtered() && (!deleted || end.Value.Object.Version > v.Object.Version) {
			d.gone = leftSelector
		}
		all = append(all, d)
	}
	return all
}

// omissions returns the ends that lists delivered by leaving objects out. Every later list does so again, which matters
// only until the object was last served offline, or if the cache need not have stored the earlier ones.
func (f *facts) omissions(seen []sighting) (all []delivery) {
	lastServed := map[scope]time.Duration{}
	for _, s := range seen {
		if s.found {
			lastServed[s.one] = s.At
		}
	}
	type list struct {
		history.Entry[reply]
		listed map[string]object
		// peak is the highest version of this list and those of its scope before it.
		peak uint64
	}
	var order []scope
	lists := map[scope][]list{}
	for _, e := range f.replies {
		r := e.Value
		if !r.wholeList() || f.storedBy(r.Scope, r.Began, e.At) == history.Never {
			continue
		}
		next := list{e, byKey(r.Objects), r.Version}
		if earlier := lists[r.Scope]; len(earlier) == 0 {
			order = append(order, r.Scope)
		} else {
			next.peak = max(next.peak, earlier[len(earlier)-1].peak)
		}
		lists[r.Scope] = append(lists[r.Scope], next)
	}
	for _, s := range order {
		for _, t := range f.course(s) {
			o, ls := t.Value.Object, lists[s]
			if !t.exit {
				continue
			}
			for i, l := range ls[sort.Search(len(ls), func(i int) bool { return ls[i].peak >= o.Version }):] {
				if i > 0 && l.At > lastServed[s.named(o.Name)] {
					break
				}
				if r := l.Value; r.Version >= o.Version && l.listed[o.Name].UID != o.UID {
					all = append(all, delivery{l.Event, s.named(o.Name), o, r.omissionKind(), s, s, r.Began})
				}
			}
		}
	}
	return all
}
