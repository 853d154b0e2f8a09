package cache

import (
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

const (
	// reportLag is how long after a failed operation the history may learn of it.
	reportLag = 500 * time.Millisecond
	// manyFailures is more failed operations than the history is sure to list.
	manyFailures = 100
	// killedStatus is that of a program which SIGKILL ended.
	killedStatus = 137
)

// during reports whether a fault with one of these effects bit, and was in force at some time from a to b.
func (f *facts) during(a, b time.Duration, effects step.Effect) bool {
	return slices.ContainsFunc(f.faults, func(s history.Span) bool {
		return s.Bit && harness.Has(s, effects) && s.Overlaps(a, b)
	})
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

// diskFailed reports whether an operation on a scope's files failed from a to b. A hold is no excuse: a slow disk loses
// nothing.
func (f *facts) diskFailed(of scope, a, b time.Duration) bool {
	return slices.ContainsFunc(f.diskErrors, func(s history.Span) bool {
		return s.Overlaps(a, b) && (len(s.Paths) == 0 || f.touches(s.Paths, of))
	})
}

// diskFull needs no bite, since a cache may ask how much room there is, and not try.
func (f *facts) diskFull(a, b time.Duration) bool {
	return slices.ContainsFunc(f.faults, func(s history.Span) bool {
		return harness.Has(s, step.FillsDisk) && s.Overlaps(a, b)
	})
}

// damage returns the faults that removed files or cut them short, from a to b.
func (f *facts) damage(a, b time.Duration) []history.Span {
	return slices.DeleteFunc(slices.Clone(f.faults), func(s history.Span) bool {
		return !harness.Has(s, step.DamagesFiles) || !s.Overlaps(a, b)
	})
}

// tampered reports whether a file that may have held a part of a scope was damaged from a to b.
func (f *facts) tampered(of scope, a, b time.Duration) bool {
	return slices.ContainsFunc(f.damage(a, b), func(s history.Span) bool {
		unfinished := s.To == history.Never // It has then not said what it touched.
		return unfinished || f.touches(s.Paths, of)
	})
}

// lostIndex reports whether more of a collection than its objects' own files was damaged from a to b.
func (f *facts) lostIndex(of scope, a, b time.Duration) bool {
	return f.tampered(of.named("/"), a, b) // No object has that name.
}

// killed reports whether the cache was ended, from a to b, with no chance to finish its writes. One that ends by itself
// or at SIGTERM has that chance, unless its disk is held or it gives up over its disk.
func (f *facts) killed(a, b time.Duration) bool {
	return f.during(a, b, step.Kills) ||
		slices.ContainsFunc(f.exits, func(e history.Entry[history.Exit]) bool {
			switch {
			case e.At < a || b < e.At:
				return false
			case e.Value.Status == killedStatus, f.during(e.At, e.At, step.HoldsDisk):
				return true
			}
			troubled := f.diskFailed(scope{}, f.startBefore(e.At), e.At) || f.tampered(scope{}, 0, e.At)
			return e.Value.Status != 0 && troubled
		})
}

func (f *facts) restored(a, b time.Duration) bool { return f.during(a, b, step.RewindsCluster) }

// rewound reports whether an object's versions no longer tell new from old: etcd had been restored by then, and the
// object was changed after the snapshot.
func (f *facts) rewound(one scope, by time.Duration) bool {
	return f.restored(0, by) && slices.ContainsFunc(f.truths, func(t history.Entry[truth]) bool {
		return t.At >= f.snapshot && t.Value.Resource == one.Resource && t.Value.Object.Name == one.Name
	})
}

// storedBy returns when the cache must have stored news of a scope that was asked for and arrived at these times: at
// the next quiet. It returns history.Never if there was none, or if a fault could have destroyed the write.
func (f *facts) storedBy(of scope, began, arrived time.Duration) time.Duration {
	for _, q := range f.quiets {
		switch {
		case q.Value.Since < arrived:
			// An old watch is no reason to look further back than this. But a kill is, as its last events can be late.
			if !f.killed(began, q.At) {
				began = max(began, q.Value.Since)
			}
		case f.killed(began, q.At), f.diskFailed(of, began, q.At), f.diskFull(began, arrived), f.tampered(of, began, q.At):
			return history.Never
		default:
			return q.At
		}
	}
	return history.Never
}

// mayLack reports whether a read has a reason not to serve an object that the cache had at some time. A cache that sees
// versions go back may rightly drop all that it has.
func (f *facts) mayLack(read history.Entry[reply], o object, had time.Duration) bool {
	r := read.Value
	return f.deletedBy(o.UID, read.At) || f.restored(had, read.At) || !r.ok() && f.diskFailed(r.Scope, r.Began, read.At)
}
