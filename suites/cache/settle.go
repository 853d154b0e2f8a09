package cache

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness/history"
)

// settleLooks is how many looks in a row must find nothing new. Each waits for a reply from the cache itself, so
// that whatever keeps it from running stretches the wait as it stretches its work.
const settleLooks = 8

// retryFactor stretches the first settling time after a disk error, for a cache that backs off before it writes again.
const retryFactor = 3

func (d *driver) settle(ctx context.Context, _ Settle) error {
	period := d.world.Timing("settle")
	if slices.ContainsFunc(diskErrors(d.world.History()), func(s history.Span) bool {
		return d.lastQuiet <= s.To && s.To != history.Never
	}) {
		period *= retryFactor
	}
	return d.settleFor(ctx, period)
}

// settleFor waits until, for so long, nothing new was delivered and no file changed. Unless a hold
// was in force, which could keep a write waiting for any time, that makes the cache quiet.
func (d *driver) settleFor(ctx context.Context, period time.Duration) error {
	var (
		last  string
		since time.Duration
		looks int
		held  bool
	)
	within := 2*period + d.world.Timing("request")
	err := d.world.Await(ctx, "the cache to settle", within, func(ctx context.Context) (string, bool) {
		var silence string
		if !d.paused() {
			if seen, status := d.sendProbe(ctx); status == 0 {
				silence = "no answer from it: " + seen
			}
		}
		// A hold may be the reason for silence, as when it has caught the program's start.
		held = d.inForce(holdsUp)
		state, busy := fmt.Sprint(held, d.news.Load()), ""
		if !held {
			var files string
			files, busy = d.activity(ctx)
			state, busy = state+files, cmp.Or(busy, silence)
		}
		if state != last || busy != "" {
			last, since, looks = state, d.world.Now(), 0
		}
		looks++
		if busy != "" {
			return busy, false
		}
		return "deliveries or changing files", looks >= settleLooks && d.world.Now()-since >= period
	})
	if err == nil && !held {
		d.lastQuiet = d.world.Record(role, quiet{Since: since}).At
	}
	return err
}

// activity returns the names and sizes of the cache's files, or why it is plainly not at rest.
func (d *driver) activity(ctx context.Context) (files, busy string) {
	if d.calls.Load() > 0 {
		return "", "a call that has not returned"
	}
	if !d.node().Running() {
		return "", "that it is not running"
	}
	for _, disk := range d.node().Disks() {
		listed, err := d.node().Files(ctx, disk)
		if err != nil {
			return "", err.Error()
		}
		files += fmt.Sprint(listed)
	}
	return files, ""
}
