package cache

import (
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/suites/internal/timeline"
)

func listIsComplete(h *history.History) (j harness.Judgement) {
	f := newFacts(h)
	possible, certain := f.firstChances(), f.storedLists()
	for _, r := range f.offlineReads() {
		s := r.Value.Scope
		if r.Value.Verb != verbList {
			continue
		}
		j.Evidence++
		// A list may be a picture of any time since the last one that the cache must have stored, or else since the
		// first that it could have. With neither, only the present will do.
		last, _ := certain[s].top(r.Value.Began, func(l storedList) bool {
			return s.Name != "" && f.tampered(s, l.began, r.At) || l.overtakable && f.lostIndex(s, l.began, r.At)
		})
		fault := func(t history.Entry[truth]) (kind string) {
			o := t.Value.Object
			one := s.named(o.Name)
			switch {
			case f.deletedBy(o.UID, r.At) || f.rewound(one, r.At):
			case t.At < max(last.picture, possible.before(r, o.Name)):
				return f.shortListKind(r, one)
			case f.detailed && o.Version <= r.Value.Version && !f.restored(0, r.At):
				return "list lacks what its version has"
			}
			return ""
		}
		for _, t := range r.lacks {
			if kind := fault(t); kind != "" {
				j.ViolateAs(kind, proof(t.Event, r.Event),
					"the offline list of %s lacks %q and is not an error", s, t.Value.Object.Name)
				break
			}
		}
	}
	return j
}

// chances has the earliest time of which a client can have been given a picture of a namespace, or of one object.
type chances map[scope]time.Duration

func chanceKey(s scope) scope {
	return scope{Client: s.Client, Resource: s.Resource, Name: s.Name, Namespace: s.Namespace}
}

func (f *facts) firstChances() chances {
	first := chances{}
	note := func(s scope, at time.Duration) {
		if earlier, ok := first[chanceKey(s)]; !ok || at < earlier {
			first[chanceKey(s)] = at
		}
	}
	for _, l := range f.listings {
		if !f.offline(l.At, l.At) {
			note(l.Value.Scope, l.At)
		}
	}
	for _, e := range f.replies {
		switch r := e.Value; {
		case !f.detailed || f.cutOff(r.Began, e.At):
		case r.Verb != verbList:
			note(r.Scope, r.Began)
		case r.ok() && (r.Match != "" || r.Informer): // It may have asked for the past.
			note(r.Scope, f.outdated(r.Scope.Resource, r.Version))
		}
	}
	for _, e := range f.events {
		if f.detailed {
			note(e.Value.Scope, e.Value.Opened)
		}
	}
	return first
}

// before returns the earliest time as of which a list may leave an object out.
func (c chances) before(r *read, key string) time.Duration {
	at, s := r.Value.Began, r.Value.Scope
	all := s.view()
	all.Namespace = allNamespaces
	for _, source := range []scope{s, s.named(key).collection(), all} {
		if first, ok := c[chanceKey(source)]; ok {
			at = min(at, first)
		}
	}
	return at
}

// A storedList is a whole list that the cache must have stored.
type storedList struct {
	// picture is the time that it vouches for.
	began, picture time.Duration
	// overtakable is set if an older list may have come after it. That may take its place, once the cache has lost
	// more than an object's own file.
	overtakable bool
}

func (f *facts) storedLists() ledgers[scope, storedList] {
	begun, ended := map[scope][]history.Entry[listing]{}, map[scope][]history.Entry[reply]{}
	for _, l := range f.listings {
		begun[l.Value.Scope.view()] = append(begun[l.Value.Scope.view()], l)
	}
	for _, e := range f.replies {
		if view := e.Value.Scope.view(); e.Value.Verb == verbList && e.Value.Stage == "" {
			ended[view] = append(ended[view], e)
		}
	}
	all := ledgers[scope, storedList]{}
	for view, lists := range f.lists {
		oldestLater := history.Never // The earliest picture among the later lists that asked for the past.
		for i := len(lists) - 1; i >= 0; i-- {
			e, r := lists[i], lists[i].Value
			// The list may itself have come from the cache, so it vouches only for what its version covers.
			picture := min(r.Began, f.outdated(view.Resource, r.Version))
			underWay := len(timeline.UpTo(begun[view], e.At)) > len(timeline.UpTo(ended[view], e.At))
			if due := f.storedBy(r.Scope, r.Began, e.At); due != history.Never && r.wholeList() {
				all.add(r.Scope, storedList{r.Began, picture, underWay || oldestLater < picture}, due, uint64(picture))
			}
			if f.detailed && (r.Match != "" || r.Informer) && !f.cutOff(r.Began, e.At) {
				oldestLater = min(oldestLater, picture)
			}
		}
	}
	return all
}
