package cache

import (
	"slices"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

func memoryMatchesDisk(h *history.History) (j harness.Judgement) {
	f := newFacts(h)
	audited := slices.DeleteFunc(f.offlineReads(), func(e history.Entry[reply]) bool { return e.Value.Stage == "" })
	_, promises := f.promises()
	for _, first := range audited {
		if first.Value.Verb != verbGet || first.Value.Stage != beforeRestart || len(f.quiets) == 0 {
			continue
		}
		one := first.Value.Scope
		rewritten := slices.ContainsFunc(promises[one], func(p promise) bool { return f.binds(p, first) })
		if f.tampered(one, 0, first.At) && !rewritten {
			continue
		}
		want, _ := first.Value.find(one.Name)
		var events []history.Event
		var newer, differs, older bool
		for _, read := range readsOf(audited, one) {
			served, _ := read.Value.find(one.Name)
			newer = newer || served.Version > want.Version
			differs = differs || served.Version != want.Version
			older = older || read.Value.Stage == afterRestart && served.Version < want.Version
			events = append(events, read.Event)
		}
		if len(events) > 1 {
			j.Evidence++
		}
		switch {
		case older:
			j.ViolateAs("get goes back after a restart", events, "%s went back in time while cut off", one)
		case newer:
			j.ViolateAs("get is behind the disk", events, "%s has more than one version while cut off", one)
		case differs:
			j.ViolateAs("list is behind a get", events, "%s has more than one version while cut off", one)
		}
	}
	return j
}

// neverOnline reports whether a read was answered by a process that has been cut off all its life, and so from disk.
func (f *facts) neverOnline(read history.Entry[reply]) bool {
	return f.cutOff(f.startBefore(read.Value.Began), read.At)
}

func storedStaysReadable(h *history.History) (j harness.Judgement) {
	f := newFacts(h)
	reads := f.offlineReads()
	_, promises := f.promises()
	reported := map[scope]bool{}
	for _, first := range reads {
		fromDisk := f.neverOnline(first)
		if !fromDisk && first.Value.Verb != verbList {
			continue
		}
		for _, stored := range first.Value.Objects {
			one := first.Value.Scope.named(stored.Name)
			for _, read := range readsOf(reads, one) {
				start, restarted := f.restart(first.At, read.Value.Began)
				served, found := read.Value.find(one.Name)
				if !restarted || reported[one] || f.tampered(one, first.Value.Began, read.At) || f.rewound(one, read.At) ||
					!found && f.mayLack(read, stored, first.At) {
					continue
				}
				// A list too may come from memory, with a version that has yet to be written, or whose file is gone.
				promised := slices.ContainsFunc(promises[one], func(p promise) bool {
					return p.object == stored && p.due <= start.At && f.binds(p, read)
				})
				life := f.startBefore(first.At)
				if !fromDisk && !promised && (f.killed(first.At, start.At) || f.diskFailed(first.Value.Scope, life, start.At) ||
					f.tampered(one, life, start.At)) {
					continue
				}
				j.Evidence++
				if !found || served.Version < stored.Version {
					kind := "lost in a restart"
					if f.undone(one, first.At, read.At) {
						kind = lostInPowerCut
					}
					reported[one] = true
					j.ViolateAs(kind, proof(first.Event, start, read.Event),
						"%s was served from disk, and that version was lost by a restart", one)
				}
			}
		}
	}
	return j
}
