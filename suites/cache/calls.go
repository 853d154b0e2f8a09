package cache

import (
	"context"
	"net/http"
	"time"
)

const (
	// patience is how long a step waits for a call that a hold may have caught, before it leaves it running.
	patience = 200 * time.Millisecond
	// currentTries is how often an online read must be behind. A dead connection may cause that once.
	currentTries = 3
)

func (d *driver) get(ctx context.Context, s Get) error {
	return d.read(ctx, s.request(), false, d.fetchObject)
}

func (d *driver) list(ctx context.Context, s List) error {
	return d.read(ctx, s.request(), true, func(ctx context.Context, q request) reply {
		d.world.Record(q.Client, listing{q.scope})
		return d.fetchList(ctx, q)
	})
}

// read makes a get or a list. If that asks for the latest version and no fault is in the way, it checks that it is.
func (d *driver) read(ctx context.Context, q request, list bool, fetch func(context.Context, request) reply) error {
	if ready, err := d.prepareCall(ctx, q.scope); !ready {
		return err
	}
	d.use(q.scope, list)
	truth := d.followers[q.Resource]
	q.wanted = truth.versionFor(q.match)
	for try := 1; ; try++ {
		r, err := d.call(ctx, func(ctx context.Context) reply { return fetch(ctx, q) })
		answered := r.wholeList() || !list && (r.ok() || r.Status == http.StatusNotFound)
		if !answered || q.match != "" || len(d.world.InForce()) > 0 {
			return err
		}
		c := check{comparison{q.scope, difference(r.Objects, q.pick(truth.all()))}, r.Verb}
		if c.Difference != "" {
			if _, online := d.probeAnswers(ctx, d.probe.online); !online || truth.await(ctx) != nil {
				return nil
			}
			c.Difference = difference(r.Objects, q.pick(truth.all()))
		}
		if c.Difference == "" || try == currentTries {
			d.world.Record(q.Client, c)
			return nil
		}
	}
}

// prepareCall comes before a client's request, and reports whether that can be made.
func (d *driver) prepareCall(ctx context.Context, s scope) (ready bool, err error) {
	if ready, err = d.prepare(ctx, s.Resource, ""); ready {
		err = d.awaitOnlineUnlessFaulted(ctx)
	}
	return ready && err == nil, err
}

// call makes a call through the cache and records its reply. The reply that it returns is empty if the call was held.
func (d *driver) call(ctx context.Context, fetch func(context.Context) reply) (reply, error) {
	var r reply
	returned, err := d.unlessHeld(ctx, func(ctx context.Context) {
		r = fetch(ctx)
		d.recordReply(r)
	})
	if !returned {
		return reply{}, err
	}
	return r, nil
}

// unlessHeld starts a call, and waits for it unless a hold is in force, which only a later step can release.
func (d *driver) unlessHeld(ctx context.Context, call func(context.Context)) (returned bool, err error) {
	done := make(chan struct{})
	d.calls.Add(1)
	d.world.Go(func(ctx context.Context) error {
		call(ctx)
		d.calls.Add(-1)
		close(done)
		return nil
	})
	for {
		select {
		case <-done:
			return true, nil
		case <-ctx.Done():
			return false, ctx.Err()
		case <-time.After(patience):
			if d.inForce(holdsUp) {
				return false, nil
			}
		}
	}
}
