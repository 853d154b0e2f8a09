package cache

import (
	"cmp"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

// The invariants in this file report an object once, however many reads show the same loss.

func offlineIsFresh(h *history.History) (j harness.Judgement) {
	f := newFacts(h)
	reads := f.offlineReads()
	scopes, promises := f.promises()
	for _, one := range scopes {
		var kept time.Duration // When a read last showed that the disk honoured a promise.
		for _, read := range readsOf(reads, one) {
			served, found := read.Value.find(one.Name)
			var newest *promise
			for _, p := range promises[one] {
				owed := !p.deleted && f.binds(p, read) && (found || !f.mayLack(read, p.object, p.At))
				if owed && (newest == nil || p.object.Version > newest.object.Version) {
					newest = &p
				}
			}
			if newest == nil {
				continue
			}
			j.Evidence++
			if found && served.Version >= newest.object.Version {
				if read.Value.Verb == verbList || f.neverOnline(read) {
					kept = read.At
				}
				continue
			}
			kind, events := f.lossKind(newest.delivery, kept, read), proof(newest.Event, read.Event)
			if found {
				j.ViolateAs(cmp.Or(kind, "old version served"), events,
					"%s is older offline than the version that was delivered", one)
			} else {
				j.ViolateAs(cmp.Or(kind, "object missing"), events, "%s was delivered, but is missing offline", one)
			}
			break
		}
	}
	return j
}

func deletedStaysDeleted(h *history.History) (j harness.Judgement) {
	f := newFacts(h)
	reads := f.offlineReads()
	scopes, promises := f.promises()
objects:
	for _, one := range scopes {
		for _, read := range readsOf(reads, one) {
			for _, p := range promises[one] {
				if !p.deleted || !f.binds(p, read) {
					continue
				}
				j.Evidence++
				if served, found := read.Value.find(one.Name); found && served.UID == p.object.UID {
					j.ViolateAs(cmp.Or(f.lossKind(p.delivery, 0, read), p.deletionKind()), proof(p.Event, read.Event),
						"%s came back after its deletion was delivered", one)
					continue objects
				}
			}
		}
	}
	return j
}
