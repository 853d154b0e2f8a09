package cache

import (
	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

// The invariants in this file report an object once, however many reads show the same loss.

func offlineIsFresh(h *history.History) (j harness.Judgement) {
	f := newFacts(h)
	reads := f.offlineReads()
	scopes, debts := f.debts()
	for _, one := range scopes {
		for _, read := range readsOf(reads, one) {
			var newest *debt
			for _, d := range debts[one] {
				if !d.deleted && f.binds(d, read) && (newest == nil || d.object.Version > newest.object.Version) {
					newest = &d
				}
			}
			served, found := read.Value.find(one.Name)
			if newest == nil || !found && f.mayLack(read, newest.object) {
				continue
			}
			j.Evidence++
			if !found {
				j.Violatef(proof(newest.Event, read.Event), "%s was delivered, but is missing offline", one)
				break
			}
			if served.Version < newest.object.Version {
				j.Violatef(proof(newest.Event, read.Event), "%s is older offline than the version that was delivered", one)
				break
			}
		}
	}
	return j
}

func deletedStaysDeleted(h *history.History) (j harness.Judgement) {
	f := newFacts(h)
	reads := f.offlineReads()
	scopes, debts := f.debts()
objects:
	for _, one := range scopes {
		for _, read := range readsOf(reads, one) {
			for _, d := range debts[one] {
				if !d.deleted || !f.binds(d, read) {
					continue
				}
				j.Evidence++
				if served, found := read.Value.find(one.Name); found && served.UID == d.object.UID {
					j.Violatef(proof(d.Event, read.Event), "%s came back after its deletion was delivered", one)
					continue objects
				}
			}
		}
	}
	return j
}
