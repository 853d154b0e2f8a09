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

// promises returns those of the deliveries that no fault kept from the disk.
func (f *facts) promises(deliveries []delivery) (all []*promise) {
	born := map[object]time.Duration{}
	for _, resource := range resourceNames {
		for _, t := range slices.Backward(f.life(scope{Resource: resource})) {
			born[t.Value.Object], born[t.Value.Object.metadata()] = t.At, t.At
		}
	}
	for _, d := range deliveries {
		invented := d.gone == "" && d.object.Version == 0
		if due := f.storedBy(d.unit, max(d.began, d.object.Asked), d.At); due != history.Never && !invented {
			all = append(all, &promise{d, due, max(min(born[d.object], d.At), f.startBefore(d.began))})
		}
	}
	return all
}

// void reports whether a promise has ceased to bind by some time. Tampering frees the cache from a version that it
// delivers afterwards too, if it may remember that one and so think it stored.
func (f *facts) void(p *promise, at time.Duration) bool {
	return f.tampered(p.scope, p.remembered, at) || f.rewound(p.scope, at)
}

// newestFirst files promises by their objects.
func newestFirst(promises []*promise) ledgers[scope, *promise] {
	ls := ledgers[scope, *promise]{}
	for _, p := range promises {
		ls.add(p.scope, p, p.due, p.object.Version)
	}
	return ls
}
