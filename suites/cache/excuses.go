package cache

import (
	"path"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/suites/internal/faults"
)

// during reports whether a fault of one of these kinds was in force at some time from a to b.
func (f *facts) during(a, b time.Duration, kinds ...interface{ Verb() string }) bool {
	return slices.ContainsFunc(f.faults, func(s history.Span) bool { return s.Is(kinds...) && s.Overlaps(a, b) })
}

// diskFailed is true of errors only. A hold is no excuse: a slow disk loses nothing.
func (f *facts) diskFailed(a, b time.Duration) bool {
	return f.during(a, b, step.FailDisk{}, step.FillDisk{})
}

// tampered reports whether a file that may have held an object was removed or cut short, at some time from a to b.
func (f *facts) tampered(one scope, a, b time.Duration) bool {
	return slices.ContainsFunc(f.faults, func(s history.Span) bool {
		if !faults.DamagesFiles(s) || !s.Overlaps(a, b) {
			return false
		}
		unfinished := s.To == history.Never // It has then not said what it touched.
		return unfinished || slices.ContainsFunc(s.Paths, func(file string) bool {
			owner, named := f.objectAt(file)
			return !named || owner == one
		})
	})
}

// objectAt returns the object that a path names in the usual layout. Any other path, such as that of a directory, an
// index or a database, may matter to all of them.
func (f *facts) objectAt(file string) (scope, bool) {
	for _, t := range f.truths {
		dir := t.Value.Resource + ".v1.core"
		if t.Value.Resource != nodes {
			dir = path.Join(dir, metav1.NamespaceDefault)
		}
		if above, ok := strings.CutSuffix(file, "/"+path.Join(dir, t.Value.Object.Name)); ok {
			if one := (scope{path.Base(above), t.Value.Resource, t.Value.Object.Name}); f.isClient(one.Client) {
				return one, true
			}
		}
	}
	return scope{}, false
}

func (f *facts) isClient(name string) bool {
	return slices.ContainsFunc(f.replies, func(e history.Entry[reply]) bool { return e.Value.Scope.Client == name })
}

// killed reports whether the cache was ended with no chance to finish its writes. An orderly exit has that chance.
func (f *facts) killed(a, b time.Duration) bool {
	return f.during(a, b, step.Crash{}, step.PowerCut{}) || slices.ContainsFunc(f.exits, func(e history.Entry[history.Exit]) bool {
		return e.Value.Status != 0 && a <= e.At && e.At <= b
	})
}

// rewound reports whether etcd had been restored by then, after which versions no longer tell new from old.
func (f *facts) rewound(by time.Duration) bool { return f.during(0, by, step.RestoreEtcd{}) }

// storedBy returns when the cache must have stored a reply that began and arrived at these times: at the next quiet.
// It returns history.Never if there was none, or if a fault could have destroyed the write.
func (f *facts) storedBy(began, arrived time.Duration) time.Duration {
	for _, q := range f.quiets {
		switch {
		case q.Value.Since < arrived:
			// An old watch is no reason to look further back than this. But a kill is, as its last events can be late.
			if !f.killed(began, q.At) {
				began = max(began, q.Value.Since)
			}
		case f.killed(began, q.At), f.diskFailed(began, q.At):
			return history.Never
		default:
			return q.At
		}
	}
	return history.Never
}

// A debt is a delivery that offline reads must honour from some time on.
type debt struct {
	delivery
	due time.Duration
	// born is when the API server was seen to hold the version.
	born time.Duration
}

// debts returns, by object, the deliveries that no fault kept from the disk. The scopes are in order of first mention.
func (f *facts) debts() ([]scope, map[scope][]debt) {
	born := map[object]time.Duration{}
	for _, t := range slices.Backward(f.truths) {
		born[t.Value.Object] = t.At
	}
	var order []scope
	debts := map[scope][]debt{}
	for _, d := range f.deliveries() {
		if due := f.storedBy(d.began, d.At); due != history.Never {
			if debts[d.scope] == nil {
				order = append(order, d.scope)
			}
			debts[d.scope] = append(debts[d.scope], debt{d, due, min(born[d.object], d.At)})
		}
	}
	return order, debts
}

// binds reports whether a read must honour a debt. Tampering frees the cache from every version that existed by then,
// since one that is delivered later may still have come from memory, and not from the API server.
func (f *facts) binds(d debt, read history.Entry[reply]) bool {
	return d.due <= read.Value.Began && !f.tampered(d.scope, d.born, read.At) && !f.rewound(read.At)
}

// mayLack reports whether a read has a reason not to serve an object.
func (f *facts) mayLack(read history.Entry[reply], o object) bool {
	return f.deletedBy(o.UID, read.At) || !read.Value.ok() && f.diskFailed(read.Value.Began, read.At)
}
