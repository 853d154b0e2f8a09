package cache

import (
	"slices"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

func memoryMatchesDisk(h *history.History) (j harness.Judgement) {
	f := newFacts(h)
	audited := slices.DeleteFunc(f.offlineReads(), func(e history.Entry[reply]) bool { return e.Value.Stage == "" })
	_, debts := f.debts()
	for _, first := range audited {
		if first.Value.Verb != verbGet || first.Value.Stage != beforeRestart {
			continue
		}
		one := first.Value.Scope
		rewritten := slices.ContainsFunc(debts[one], func(d debt) bool { return f.binds(d, first) })
		if f.tampered(one, 0, first.At) && !rewritten {
			continue
		}
		want, _ := first.Value.find(one.Name)
		var events []history.Event
		var differs, older bool
		for _, read := range readsOf(audited, one) {
			served, _ := read.Value.find(one.Name)
			differs = differs || served.Version != want.Version
			older = older || read.Value.Stage == afterRestart && served.Version < want.Version
			events = append(events, read.Event)
		}
		if len(events) > 1 {
			j.Evidence++
		}
		if older {
			j.Violatef(events, "%s went back in time while cut off", one)
		} else if differs {
			j.Violatef(events, "%s has more than one version while cut off", one)
		}
	}
	return j
}

// fromDisk reports whether an offline read cannot have been answered from memory alone: it is a list, or the process
// has been cut off all its life.
func (f *facts) fromDisk(read history.Entry[reply]) bool {
	return read.Value.Verb == verbList || slices.ContainsFunc(f.starts, func(start history.Entry[history.Start]) bool {
		return start.At <= read.Value.Began && f.cutOff(start.At, read.At)
	})
}

func storedStaysReadable(h *history.History) (j harness.Judgement) {
	f := newFacts(h)
	reads := f.offlineReads()
	reported := map[scope]bool{}
	for _, first := range reads {
		if !f.fromDisk(first) {
			continue
		}
		for _, stored := range first.Value.Objects {
			one := first.Value.Scope.named(stored.Name)
			for _, read := range readsOf(reads, one) {
				start, restarted := f.restart(first.At, read.Value.Began)
				served, found := read.Value.find(one.Name)
				if !restarted || reported[one] || f.tampered(one, first.Value.Began, read.At) || f.rewound(read.At) || !found && f.mayLack(read, stored) {
					continue
				}
				j.Evidence++
				if !found || served.Version < stored.Version {
					reported[one] = true
					j.Violatef(proof(first.Event, start, read.Event), "%s was served from disk, and that version was lost by a restart", one)
				}
			}
		}
	}
	return j
}
