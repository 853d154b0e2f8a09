package world

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/aftershock/aftershock/harness/suite"
	"github.com/aftershock/aftershock/internal/linkapi"
)

// A trap is a fault that waits for operations: a hold, a failure, a full disk,
// or the trigger of an armed fault. It lies on some nodes' disks or on some routes.
type trap struct {
	name  string
	fault *fault
	// places are set before the trap is added to the world.
	places []*place
	// times is how many catches each place makes, or 0 for no limit.
	times int
	holds bool
	// lasts, if set, makes it release itself that long after its first catch.
	lasts time.Duration
	// strike is set for an armed fault. It is called for the first catch alone.
	// It returns the work to do, which may not be done on the goroutine that handles events.
	strike func(*place) func(context.Context) error
	// laid is closed once every place has its rule. One may catch something before that.
	laid chan struct{}
	// hit is closed at the first catch or, for an armed fault or one that lasts, once that has been carried out.
	hit chan struct{}
	// releasing makes a second release wait for the first.
	releasing sync.Mutex

	// These are guarded by traps.mu.
	caught, ended bool
}

// gone reports whether the trap lies nowhere any more. The caller holds traps.mu.
func (t *trap) gone() bool {
	return !slices.ContainsFunc(t.places, func(p *place) bool { return !p.removed })
}

// A place is a trap's rule on one disk or route.
type place struct {
	id   string
	rule rule
	// One of node and route is set.
	node  *node
	route *route

	// These are guarded by traps.mu.
	catches int
	removed bool
	// request is the last that it caught on a route.
	request linkapi.Request
}

// traps are all those that a run has set.
type traps struct {
	// background runs what an armed fault does when it fires.
	background func(work func(context.Context) error)

	mu  sync.Mutex
	all []*trap
}

// set puts a trap in force.
func (ts *traps) set(ctx context.Context, t *trap) error {
	t.laid, t.hit = make(chan struct{}), make(chan struct{})
	defer close(t.laid)
	for i, p := range t.places {
		p.id = fmt.Sprintf("%d.%d", t.fault.record.ID, i)
		// No node may boot, and so set the trap again, between here and its rule.
		// Steps run one at a time, so taking several of these locks cannot deadlock.
		if p.node != nil {
			p.node.lifecycle.Lock()
			defer p.node.lifecycle.Unlock()
		}
	}
	ts.mu.Lock()
	ts.all = append(ts.all, t)
	ts.mu.Unlock()
	return each(t.places, func(p *place) error { return p.rule.set(ctx, p.id, t.times) })
}

// remove takes a rule away and lets go of what it holds. For a disk, the caller
// holds the node's lifecycle lock.
func (ts *traps) remove(ctx context.Context, p *place, outcome linkapi.Outcome) error {
	ts.mu.Lock()
	removed := p.removed
	ts.mu.Unlock()
	if removed {
		return nil
	}
	err := p.rule.remove(ctx, p.id, outcome)
	ts.mu.Lock()
	p.removed = true
	ts.mu.Unlock()
	return err
}

func (ts *traps) removeAll(ctx context.Context, places []*place) error {
	return each(places, func(p *place) error {
		if p.node != nil {
			p.node.lifecycle.Lock()
			defer p.node.lifecycle.Unlock()
		}
		return ts.remove(ctx, p, linkapi.Proceed)
	})
}

// release ends a trap. An armed fault that has fired is waited for, and ends its own hold.
func (ts *traps) release(ctx context.Context, t *trap) error {
	t.releasing.Lock()
	defer t.releasing.Unlock()
	ts.mu.Lock()
	ended, fired := t.ended, t.strike != nil && t.caught
	t.ended = true
	ts.mu.Unlock()
	switch {
	case fired:
		return ts.awaitHit(ctx, t, patience)
	case ended:
		return nil
	}
	if err := ts.removeAll(ctx, t.places); err != nil {
		return err
	}
	t.fault.heal("released")
	return nil
}

func (ts *traps) awaitHit(ctx context.Context, t *trap, within time.Duration) error {
	select {
	case <-t.hit:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(within):
	}
	ts.mu.Lock()
	caught := t.caught
	ts.mu.Unlock()
	if !caught {
		return fmt.Errorf("the %s %q did not bite: %w %s for it to catch an operation", t.fault.record.Verb, t.name, suite.ErrUnmet, within)
	}
	// It is being carried out, which has deadlines of its own.
	select {
	case <-t.hit:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// find returns the traps for which keep is true. It may read guarded fields.
func (ts *traps) find(keep func(*trap) bool) []*trap {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(ts.all), func(t *trap) bool { return !keep(t) })
}

func (ts *traps) with(name string, do func(*trap) error) error {
	found := ts.find(func(t *trap) bool { return t.name == name })
	if len(found) == 0 {
		return fmt.Errorf("no fault is named %q", name)
	}
	return do(found[len(found)-1])
}

// onDisk calls visit for each rule that lies on a node's disks. The caller holds its lifecycle lock.
func (ts *traps) onDisk(n *node, visit func(t *trap, p *place, catches int) error) error {
	for _, t := range ts.find(func(*trap) bool { return true }) {
		for _, p := range t.places {
			ts.mu.Lock()
			here, catches := p.node == n && !p.removed, p.catches
			ts.mu.Unlock()
			if !here {
				continue
			}
			if err := visit(t, p, catches); err != nil {
				return err
			}
		}
	}
	return nil
}

// releaseCaught ends the holds that have caught an operation on a node's disks,
// as a restart does.
func (ts *traps) releaseCaught(ctx context.Context, n *node) error {
	if err := n.drain(ctx); err != nil {
		return err
	}
	return ts.onDisk(n, func(t *trap, p *place, catches int) error {
		if !t.holds || catches == 0 {
			return nil
		}
		if err := ts.remove(ctx, p, linkapi.Proceed); err != nil {
			return err
		}
		ts.mu.Lock()
		defer ts.mu.Unlock()
		if t.strike == nil && t.gone() {
			t.fault.heal("ended by the restart")
		}
		return nil
	})
}

// rearm sets a node's traps again in a new boot, if they have catches left. Their count of matches starts again.
func (ts *traps) rearm(ctx context.Context, n *node) error {
	return ts.onDisk(n, func(t *trap, p *place, catches int) error {
		if t.times > 0 && catches >= t.times {
			return nil
		}
		return p.rule.set(ctx, p.id, max(t.times-catches, 0))
	})
}
