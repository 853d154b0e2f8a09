package cache

import (
	"cmp"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/suites/internal/timeline"
)

// The invariants in this file report an object once, however many reads show the same loss, but for empty lists.

func offlineIsFresh(h *history.History) (j harness.Judgement) {
	f := newFacts(h)
	promises := f.promises(f.versions())
	// An object that may be missing must still not be served in an older version.
	ifServed, toServe := newestFirst(promises), newestFirst(promises)
	kept := map[scope]time.Duration{} // When a read last showed that the disk honoured a promise.
	reported := map[scope]bool{}
	for _, s := range sightings(f.offlineReads()) {
		owed := toServe
		if s.found {
			owed = ifServed
		}
		newest, ok := owed[s.one].top(s.Value.Began, func(p *promise) bool {
			return f.void(p, s.At) || !s.found && f.mayHaveDropped(s, p.object, p.At)
		})
		if !ok || reported[s.one] || !s.found && f.mayLack(s, newest.object) {
			continue
		}
		j.Evidence++
		if s.found && s.got.Version >= newest.object.Version {
			if s.Value.Verb == verbList || f.neverOnline(s.read) {
				kept[s.one] = s.At
			}
			continue
		}
		reported[s.one] = !s.emptyList() // A later read may tell what befell the object.
		kind, events := f.lossKind(newest.delivery, kept[s.one], s), proof(newest.Event, s.Event)
		if s.found {
			j.ViolateAs(cmp.Or(kind, "old version served"+f.peculiarity(newest.delivery, s)), events,
				"%s is older offline than the version that was delivered", s.one)
		} else {
			j.ViolateAs(cmp.Or(kind, "object missing"+f.peculiarity(newest.delivery, s)), events,
				"%s was delivered, but is missing offline", s.one)
		}
	}
	return j
}

// A ban is what a promise of an object's end forbids to serve: one UID of it or, in the lists of one selector, its
// older versions or, with neither, any of it that was deleted by then.
type ban struct {
	one    scope
	uid    string
	within scope
}

func (p *promise) ban() ban {
	if p.gone == leftSelector {
		return ban{one: p.scope, within: p.from}
	}
	return ban{one: p.scope, uid: p.object.UID}
}

func deletedStaysDeleted(h *history.History) (j harness.Judgement) {
	f := newFacts(h)
	reads := f.offlineReads()
	seen := sightings(reads)
	// The second has each promise under its object and its view, since a read that honours one has no sighting.
	bans, tested := ledgers[ban, *promise]{}, ledgers[scope, *promise]{}
	for _, p := range f.promises(f.removals(seen)) {
		bans.add(p.ban(), p, p.due, p.object.Version)
		tested.add(p.scope, p, p.due, 0)
		tested.add(p.scope.view(), p, p.due, 0)
	}
	for _, r := range reads {
		_, bound := tested[r.Value.Scope.named(r.Value.Scope.Name)].top(r.Value.Began, func(p *promise) bool {
			return f.void(p, r.At)
		})
		if bound && (r.Value.Verb == verbGet || r.Value.ok()) {
			j.Evidence++
		}
	}

	relayed, reported := f.relayed(), map[scope]bool{}
	for _, s := range seen {
		for _, b := range []ban{{one: s.one, uid: s.got.UID}, {one: s.one, within: s.Value.Scope}, {one: s.one}} {
			p, ok := bans[b].top(s.Value.Began, func(p *promise) bool {
				// News with no version cannot be weighed against a reply that may have been on its way.
				return f.void(p, s.At) || p.object.Version == 0 && relayed[s.one].Overlap(p.began, s.At)
			})
			if ok && s.found && !reported[s.one] && f.forbids(p, s.got) {
				reported[s.one] = true
				j.ViolateAs(cmp.Or(f.lossKind(p.delivery, 0, s), p.gone), proof(p.Event, s.Event),
					"%s came back after its deletion was delivered", s.one)
			}
		}
	}
	return j
}

func (f *facts) forbids(p *promise, served object) bool {
	switch {
	case p.gone == leftSelector:
		return served.Version < p.object.Version
	case p.object.UID == "":
		return f.deletedBy(served.UID, p.due)
	}
	return true
}

// relayed returns the moments at which each object was delivered and may have come from the API server.
func (f *facts) relayed() map[scope]timeline.Periods {
	moments := map[scope]timeline.Periods{}
	for _, d := range f.versions() {
		if !f.cutOff(d.began, d.At) {
			moments[d.scope] = append(moments[d.scope], timeline.Period{From: d.At, To: d.At})
		}
	}
	for _, times := range moments {
		times.Index()
	}
	return moments
}
