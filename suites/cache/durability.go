package cache

import (
	"cmp"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

func memoryMatchesDisk(h *history.History) (j harness.Judgement) {
	f := newFacts(h)
	reads := f.offlineReads()
	promises := newestFirst(f.promises(slices.Concat(f.versions(), f.removals(sightings(reads)))))
	// The audit's reads that must agree, by the object or else the view that they ask for.
	audited := map[scope][]*read{}
	for _, r := range reads {
		if s := r.Value.Scope; r.Value.Stage != "" && s.Form == "" && (r.Value.Verb == verbGet || r.Value.ok()) {
			audited[s.named(s.Name)] = append(audited[s.named(s.Name)], r)
		}
	}
	for _, first := range reads {
		one := first.Value.Scope
		if first.Value.Verb != verbGet || first.Value.Stage != beforeRestart || one.Form != "" || len(f.quiets) == 0 {
			continue
		}
		_, rewritten := promises[one].top(first.Value.Began, func(p *promise) bool { return f.void(p, first.At) })
		want, found := first.served[one.Name]
		if f.tampered(one, 0, first.At) && !rewritten || !found && f.departed(one, 0, first.At) {
			continue
		}
		var events []history.Event
		var newer, differs, older, empty bool
		for _, r := range slices.Concat(audited[one], audited[one.view()]) {
			served, found := r.served[one.Name]
			if !r.Value.Scope.spans(one.Name) || !found && r.Value.Scope.filtered() {
				continue
			}
			newer = newer || served.Version > want.Version
			differs = differs || served.Version != want.Version
			older = older || r.Value.Stage == afterRestart && r.Value.Verb == verbGet && served.Version < want.Version
			empty = empty || r.emptyList()
			events = append(events, r.Event)
		}
		if len(events) > 1 {
			j.Evidence++
		}
		slices.SortFunc(events, func(a, b history.Event) int { return cmp.Compare(a.At, b.At) })
		switch {
		case older:
			j.ViolateAs("get goes back after a restart", events, "%s went back in time while cut off", one)
		case newer:
			j.ViolateAs("get is behind the disk", events, "%s has more than one version while cut off", one)
		case differs && empty:
			j.ViolateAs(servedAsEmpty, events, "%s is served by a get and by no list while cut off", one)
		case differs:
			j.ViolateAs("list is behind a get", events, "%s has more than one version while cut off", one)
		}
	}
	return j
}

// A showing is a sighting that shows a version to be on disk.
type showing struct {
	sighting
	// restart is the next one, and safeSince the time from which tampering may have taken the version.
	restart   history.Event
	safeSince time.Duration
}

// showings files them by object, each due at its restart.
func (f *facts) showings(seen []sighting) ledgers[scope, showing] {
	type version struct {
		one scope
		object
	}
	promises := ledgers[version, *promise]{}
	for _, p := range f.promises(f.versions()) {
		promises.add(version{p.scope, p.object}, p, p.due, uint64(p.remembered))
	}
	all := ledgers[scope, showing]{}
	for _, s := range seen {
		restart, restarted := f.startFrom(s.At)
		shown, life := showing{s, restart, s.Value.Began}, f.startBefore(s.At)
		switch {
		case !s.found || !restarted:
			continue
		case f.neverOnline(s.read):
		case s.Value.Verb != verbList:
			continue
		// A list too may come from memory, with a version that has yet to be written, or whose file is gone.
		case f.killed(s.At, restart.At), f.diskFailed(s.Value.Scope, life, restart.At),
			f.tampered(s.one, life, restart.At):
			p, promised := promises[version{s.one, s.got}].top(restart.At, func(*promise) bool { return false })
			if !promised {
				continue
			}
			shown.safeSince = min(shown.safeSince, p.remembered)
		}
		all.add(s.one, shown, restart.At, s.got.Version)
	}
	return all
}

func storedStaysReadable(h *history.History) (j harness.Judgement) {
	f := newFacts(h)
	seen := sightings(f.offlineReads())
	ifServed, toServe := f.showings(seen), f.showings(seen)
	reported := map[scope]bool{}
	for _, s := range seen {
		owed := toServe
		if s.found {
			owed = ifServed
		}
		first, ok := owed[s.one].top(s.Value.Began, func(first showing) bool {
			return f.tampered(s.one, first.safeSince, s.At) || f.rewound(s.one, s.At) ||
				!s.found && f.mayHaveDropped(s, first.got, first.At)
		})
		if !ok || reported[s.one] || !s.found && f.mayLack(s, first.got) {
			continue
		}
		j.Evidence++
		if !s.found || s.got.Version < first.got.Version {
			kind := "lost in a restart"
			if f.undone(s.one, first.At, s.At) {
				kind = lostInPowerCut
			} else if s.emptyList() {
				kind = servedAsEmpty
			}
			reported[s.one] = true
			j.ViolateAs(kind, proof(first.Event, first.restart, s.Event),
				"%s was served from disk, and that version was lost by a restart", s.one)
		}
	}
	return j
}
