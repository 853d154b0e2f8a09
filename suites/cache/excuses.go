package cache

import (
	"net/http"
	"slices"
	"sort"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/suites/internal/timeline"
)

const (
	// reportLag is how long after a failed operation the history may learn of it.
	reportLag = 500 * time.Millisecond
	// manyFailures is more failed operations than the history is sure to list.
	manyFailures = 100
	// killedStatus is that of a program which SIGKILL ended.
	killedStatus = 137
)

// excuses are the times at which faults did things to the cache.
type excuses struct {
	faults                []history.Span
	cuts, kills, restores timeline.Periods
	// fullDisks need no bite, since a cache may ask how much room there is, and not try.
	fullDisks timeline.Periods
	// skews are when a node's clock was wrong, and skips each skip of the API server's.
	skews timeline.Periods
	skips []history.Span
	// A hold is no failure: a slow disk loses nothing.
	failures, damage, rollbacks harm
	// snapshot is when etcd was first saved.
	snapshot time.Duration
	// departures are the versions of an object that left a selector which its client used.
	departures map[scope][]history.Entry[truth]
}

// bitten returns the times of the faults with one of these effects that bit.
func (f *facts) bitten(effects step.Effect) timeline.Periods {
	return timeline.Of(f.faults, func(s history.Span) bool { return s.Bit && harness.Has(s, effects) })
}

func (f *facts) findExcuses(h *history.History) {
	f.faults = h.Faults()
	f.cuts, f.restores = timeline.Of(f.faults, cutsOff), f.bitten(step.RewindsCluster)
	f.skews = f.bitten(step.SkewsClock)
	f.fullDisks = timeline.Of(f.faults, func(s history.Span) bool { return harness.Has(s, step.FillsDisk) })
	for _, s := range slices.Backward(history.All[history.Step](h)) {
		if s.Value.Verb == (step.SnapshotEtcd{}).Verb() {
			f.snapshot = s.At
		}
	}

	failures := diskErrors(h)
	for i := range failures {
		if len(failures[i].Paths) == 0 {
			failures[i].Paths = anyFile
		}
	}
	var damage, rollbacks []history.Span
	for _, s := range f.faults {
		switch {
		case harness.Has(s, step.DamagesFiles):
			if s.To == history.Never { // It has then not said what it touched.
				s.Paths = anyFile
			}
			damage = append(damage, s)
		case harness.Has(s, step.LosesUnsynced):
			rollbacks = append(rollbacks, s)
		case harness.Has(s, step.SkipsTime) && s.Node == "":
			f.skips = append(f.skips, s)
		}
	}
	words := f.vocabulary()
	f.failures, f.damage, f.rollbacks = words.harm(failures), words.harm(damage), words.harm(rollbacks)
	f.findKills(history.All[history.Exit](h))
	f.findDepartures()
}

// findKills finds when the cache was ended with no chance to finish its writes. One that ends by itself or at SIGTERM
// has that chance, unless its disk is held or it gives up over its disk.
func (f *facts) findKills(exits []history.Entry[history.Exit]) {
	kills, held := f.bitten(step.Kills), f.bitten(step.HoldsDisk)
	for _, e := range exits {
		troubled := f.diskFailed(scope{}, f.startBefore(e.At), e.At) || f.tampered(scope{}, 0, e.At)
		if e.Value.Status == killedStatus || held.Overlap(e.At, e.At) || e.Value.Status != 0 && troubled {
			kills = append(kills, timeline.Period{From: e.At, To: e.At})
		}
	}
	kills.Index()
	f.kills = kills
}

func (f *facts) findDepartures() {
	f.departures = map[scope][]history.Entry[truth]{}
	for view, scopes := range f.scopes {
		for _, s := range scopes {
			for _, t := range f.course(s) {
				if one := view.named(t.Value.Object.Name); t.exit && !t.Value.Deleted {
					f.departures[one] = append(f.departures[one], t.Entry)
				}
			}
		}
	}
	for _, all := range f.departures {
		sort.Slice(all, func(i, j int) bool { return all[i].At < all[j].At })
	}
}

// diskErrors returns a span for each operation that was failed, with its paths. A disk that was found full fails all
// files until it is freed, and has no paths.
func diskErrors(h *history.History) (spans []history.Span) {
	for _, s := range h.Faults() {
		if s.Bit && harness.Has(s, step.FillsDisk) || harness.Has(s, step.FailsDisk) && len(s.Paths) >= manyFailures {
			spans = append(spans, history.Span{From: s.From, To: s.To})
		}
	}
	set := map[int]time.Duration{}
	for _, e := range history.All[history.Fault](h) {
		switch fault := e.Value; {
		case !harness.Has(history.Span{Verb: fault.Verb}, step.FailsDisk):
		case fault.Stage == history.Injected:
			set[fault.ID] = e.At
		case fault.Stage == history.Bit:
			spans = append(spans, history.Span{From: max(set[fault.ID], e.At-reportLag), To: e.At, Paths: fault.Paths})
		}
	}
	return spans
}

// diskFailed reports whether an operation on a scope's files failed from a to b.
func (f *facts) diskFailed(of scope, a, b time.Duration) bool { return f.failures.hit(of, a, b) }

// tampered reports whether a file that may have held a part of a scope was damaged from a to b.
func (f *facts) tampered(of scope, a, b time.Duration) bool { return f.damage.hit(of, a, b) }

// lostIndex reports whether more of a collection than its objects' own files was damaged from a to b.
func (f *facts) lostIndex(of scope, a, b time.Duration) bool {
	return f.tampered(of.named("%"), a, b) // No object has that name.
}

func (f *facts) killed(a, b time.Duration) bool   { return f.kills.Overlap(a, b) }
func (f *facts) restored(a, b time.Duration) bool { return f.restores.Overlap(a, b) }

// rewound reports whether an object's versions no longer tell new from old: etcd had been restored by then, and the
// object was changed after the snapshot.
func (f *facts) rewound(one scope, by time.Duration) bool {
	life := f.life(one)
	return f.restored(0, by) && len(life) > 0 && life[len(life)-1].At >= f.snapshot
}

// departed reports whether, by some time, a later version of an object had left one of its client's selectors. A cache
// cannot tell that from a deletion.
func (f *facts) departed(one scope, version uint64, by time.Duration) bool {
	last, _ := timeline.Last(f.departures[one], by)
	return last.Value.Object.Version > version
}

// storedBy returns when the cache must have stored news of a scope that was asked for and arrived at these times: at
// the next quiet. It returns history.Never if there was none, or if a fault could have destroyed the write.
func (f *facts) storedBy(of scope, began, arrived time.Duration) time.Duration {
	next := sort.Search(len(f.quiets), func(i int) bool { return f.quiets[i].Value.Since >= arrived })
	if next == len(f.quiets) || f.killed(began, f.quiets[next].At) {
		return history.Never
	}
	// An old watch is no reason to look further back than the quiet before. A kill was: events can be late.
	if next > 0 {
		began = max(began, f.quiets[next-1].Value.Since)
	}
	due := f.quiets[next].At
	if f.diskFailed(of, began, due) || f.fullDisks.Overlap(began, arrived) || f.tampered(of, began, due) {
		return history.Never
	}
	return due
}

// mayHaveDropped reports whether the cache has had a reason, since it had an object, to drop that for good. One that
// sees versions go back may rightly drop all that it has.
func (f *facts) mayHaveDropped(s sighting, o object, had time.Duration) bool {
	return f.deletedBy(o.UID, s.At) || f.restored(had, s.At) || f.departed(s.one, o.Version, s.At)
}

// mayLack reports whether one read has a reason of its own not to serve a version. One that asks for a newer version
// may be refused, though not told that there is no such object.
func (f *facts) mayLack(s sighting, o object) bool {
	r := s.Value
	tooOld := o.Version < r.Wanted && r.Status != http.StatusNotFound
	return o.Version < s.since || !r.ok() && (tooOld || f.diskFailed(r.Scope, r.Began, s.At))
}
