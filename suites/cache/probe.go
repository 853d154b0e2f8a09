package cache

import (
	"context"
	"fmt"
	"strings"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

// A probe is a request that changes and caches nothing, and whose status tells whether the cache thinks itself online.
type probe struct {
	method, path    string
	online, offline int
}

// sendProbe returns the status of the cache's answer, or 0 if none came.
func (d *driver) sendProbe(ctx context.Context) (seen string, status int) {
	ctx, cancel := context.WithTimeout(ctx, d.world.Timing("answer")) // A cache that has not noticed a stall gives none.
	defer cancel()
	status, answer, err := d.send(ctx, plain(scope{Client: defaultClient}), d.probe.method, d.probe.path, nil)
	if err != nil {
		return err.Error(), 0
	}
	return fmt.Sprintf("%d %.200s", status, strings.TrimSpace(string(answer))), status
}

func (d *driver) probeAnswers(ctx context.Context, want int) (seen string, ok bool) {
	seen, status := d.sendProbe(ctx)
	return seen, status == want
}

func (p probe) wanted(state string, status int) string {
	return fmt.Sprintf("the cache to be %s, and so answer %s %s with %d", state, p.method, p.path, status)
}

// awaitOnlineUnless gives only a moment to a cache that stayed offline last time, or each step would take as long.
func (d *driver) awaitOnlineUnless(ctx context.Context, needless func() bool) error {
	within := d.world.Timing("notice")
	if d.stuck {
		within = d.world.Timing("settle")
	}
	return d.world.Await(ctx, d.probe.wanted("online", d.probe.online), within, func(ctx context.Context) (string, bool) {
		if needless() {
			return "", true
		}
		seen, online := d.probeAnswers(ctx, d.probe.online)
		d.stuck = !online
		return seen, online
	})
}

// awaitOnlineUnlessFaulted comes before a client's request. One slow heartbeat takes a cache offline, and it would then
// answer by itself a request that the scenario means for the API server.
func (d *driver) awaitOnlineUnlessFaulted(ctx context.Context) error {
	return d.awaitOnlineUnless(ctx, func() bool { return len(d.world.InForce()) > 0 })
}

func (d *driver) paused() bool {
	return d.inForce(func(fault history.Span) bool { return harness.Has(fault, step.Freezes) })
}

func (d *driver) awaitOffline(ctx context.Context, _ AwaitOffline) error {
	if !d.inForce(cutsOff) || d.paused() {
		return fmt.Errorf("%w: the cache is paused or not cut off; put a partition before this step", harness.ErrUnmet)
	}
	want := d.probe.wanted("offline", d.probe.offline)
	err := d.world.Await(ctx, want, d.world.Timing("notice"), func(ctx context.Context) (string, bool) {
		return d.probeAnswers(ctx, d.probe.offline)
	})
	if err == nil {
		d.world.Record(role, noticed{})
	}
	return err
}

func (d *driver) awaitOnline(ctx context.Context, _ AwaitOnline) error {
	if d.inForce(cutsOff) || d.paused() {
		return fmt.Errorf("%w: the cache is paused or cut off; heal or resume it before this step", harness.ErrUnmet)
	}
	return d.awaitOnlineUnless(ctx, func() bool { return false })
}
