package cache

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

// settleLooks is how many looks in a row must find nothing new. Each waits for a reply from the cache itself, so
// that whatever keeps it from running stretches the wait as it stretches its work.
const settleLooks = 8

// settle waits until, for the target's settling time, nothing new was delivered and no file changed. Unless a hold
// was in force, which could keep a write waiting for any time, that makes the cache quiet.
func (d *driver) settle(ctx context.Context, _ Settle) error {
	var (
		last  string
		since time.Duration
		looks int
		held  bool
	)
	period := d.world.Timing("settle")
	err := d.world.Await(ctx, "the cache to settle", period+d.world.Timing("request"), func(ctx context.Context) (string, bool) {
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
		d.world.Record(role, quiet{Since: since})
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
