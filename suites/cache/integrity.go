package cache

import (
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

func noInventedState(h *history.History) (j harness.Judgement) {
	f := newFacts(h)
	for _, e := range f.replies {
		if e.Value.Garbled {
			j.ViolateAs("unreadable reply", proof(e.Event), "%s came as a success that cannot be read", e.Value.Scope)
		}
	}
	gaps := history.All[gap](h)
	checked := map[object]bool{}
	for _, d := range f.deliveries() {
		if d.deleted || checked[d.object] {
			continue
		}
		checked[d.object] = true
		events, held, judged := f.trace(d, gaps)
		if held || judged {
			j.Evidence++
		}
		if !held && judged {
			j.ViolateAs(f.inventionKind(d.object), append(events, d.Event),
				"%s was served with content that the API server never held under that version", d.scope)
		}
	}
	return j
}

// trace looks for a delivered version among those that the API server held. If it is not there, judged says whether
// the history would have shown it, and events has what the API server held under that version instead.
func (f *facts) trace(d delivery, gaps []history.Entry[gap]) (events []history.Event, held, judged bool) {
	version := d.object.Version
	// A later comparison shows that the suite's own watch was not behind.
	followed := slices.ContainsFunc(history.All[comparison](f.history), func(c history.Entry[comparison]) bool {
		return c.Value.Scope.Resource == d.scope.Resource && c.At > d.At
	})
	for _, t := range f.truths {
		if t.Value.Resource != d.scope.Resource {
			continue
		}
		if t.Value.Object == d.object {
			return nil, true, true
		}
		if t.Value.Object.Version == version && t.Value.Object.Name == d.object.Name {
			events = append(events, t.Event)
		}
		followed = followed || t.Value.Object.Version >= version
	}
	missed := slices.ContainsFunc(gaps, func(g history.Entry[gap]) bool {
		return g.Value.Resource == d.scope.Resource && g.Value.After < version &&
			(version <= g.Value.UpTo || f.restored(0, g.At))
	})
	contradicted := len(events) > 0 && !f.restored(0, history.Never)
	return events, false, contradicted || followed && !missed
}

func listIsComplete(h *history.History) (j harness.Judgement) {
	f := newFacts(h)
	listings := history.All[listing](h)
	for _, read := range f.offlineReads() {
		r := read.Value
		if r.Verb != verbList {
			continue
		}
		j.Evidence++
		if !r.ok() {
			continue
		}
		basis := f.listBasis(read, listings)
		for _, t := range f.truths {
			o := t.Value.Object
			one := r.Scope.named(o.Name)
			if _, found := r.find(o.Name); found || t.Value.Resource != one.Resource || t.At >= basis {
				continue
			}
			if !f.deletedBy(o.UID, read.At) && !f.rewound(one, read.At) {
				j.ViolateAs(f.shortListKind(read, one), proof(t.Event, read.Event),
					"the offline list of %s lacks %q and is not an error", r.Scope, o.Name)
				break
			}
		}
	}
	return j
}

// listBasis returns the earliest time of which an offline list may be a picture. That is the start of the last list
// that the cache must have stored, or else of the first that it could have. With neither, only the present will do.
func (f *facts) listBasis(read history.Entry[reply], listings []history.Entry[listing]) time.Duration {
	basis := read.Value.Began
	for _, l := range listings {
		if l.Value.Scope == read.Value.Scope && !f.offline(l.At, l.At) {
			basis = min(basis, l.At)
		}
	}
	for _, e := range f.replies {
		r := e.Value
		if r.Scope != read.Value.Scope || r.Verb != verbList || !r.ok() ||
			f.storedBy(r.Scope, r.Began, e.At) > read.Value.Began {
			continue
		}
		// Damage to more than an object's own file may have taken the list, and left the way open for an older one that was late.
		if f.lostIndex(r.Scope, r.Began, read.At) && f.listUnderWay(r.Scope, listings, e.At) {
			continue
		}
		// The list may itself have come from the cache, so it vouches only for what its version covers.
		upTo := r.Began
		for _, t := range f.truths {
			if t.Value.Resource == r.Scope.Resource && t.Value.Object.Version > r.Version {
				upTo = min(upTo, t.At)
			}
		}
		basis = max(basis, upTo)
	}
	return basis
}

// listUnderWay reports whether, at some time, more lists of a scope had begun than had ended.
func (f *facts) listUnderWay(of scope, listings []history.Entry[listing], at time.Duration) bool {
	open := 0
	for _, l := range listings {
		if l.Value.Scope == of && l.At <= at {
			open++
		}
	}
	for _, e := range f.replies {
		if e.Value.Scope == of && e.Value.Verb == verbList && e.At <= at {
			open--
		}
	}
	return open > 0
}
