package cache

import (
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness/history"
)

// A promise is a delivery that offline reads must honour from some time on.
type promise struct {
	delivery
	due time.Duration
	// remembered is the earliest time from which the process that made it can have had that version in memory.
	remembered time.Duration
}

// promises returns, by object, the deliveries that no fault kept from the disk. The scopes are in order of first
// mention.
func (f *facts) promises() ([]scope, map[scope][]promise) {
	born := map[object]time.Duration{}
	for _, t := range slices.Backward(f.truths) {
		born[t.Value.Object] = t.At
	}
	var order []scope
	promises := map[scope][]promise{}
	for _, d := range f.deliveries() {
		due := f.storedBy(d.unit, max(d.began, d.object.Asked), d.At)
		if due == history.Never {
			continue
		}
		if promises[d.scope] == nil {
			order = append(order, d.scope)
		}
		remembered := max(min(born[d.object], d.At), f.startBefore(d.began))
		promises[d.scope] = append(promises[d.scope], promise{d, due, remembered})
	}
	return order, promises
}

// binds reports whether a read must honour a promise. Tampering frees the cache from a version that it delivers
// afterwards too, if it may remember that one and so think it stored.
func (f *facts) binds(p promise, read history.Entry[reply]) bool {
	return p.due <= read.Value.Began && !f.tampered(p.scope, p.remembered, read.At) && !f.rewound(p.scope, read.At)
}
