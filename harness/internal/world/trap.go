package world

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/aftershock/aftershock/harness/internal/suite"
	"github.com/aftershock/aftershock/internal/linkapi"
	"github.com/aftershock/aftershock/internal/nodeapi"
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
	// strike is set for an armed fault. It is called for the first catch alone.
	// It returns the work to do, which may not be done on the goroutine that handles events.
	strike func(*place) func(context.Context) error
	// hit is closed at the first catch or, for an armed fault, once that has been carried out.
	hit chan struct{}

	// These are guarded by traps.mu.
	caught, ended bool
}

// gone reports whether the trap lies nowhere any more. The caller holds traps.mu.
func (t *trap) gone() bool {
	return !slices.ContainsFunc(t.places, func(p *place) bool { return !p.removed })
}

// A place is a trap's rule on one disk or route.
type place struct {
	id    string
	node  *node
	route *route
	// disk is nil for a full disk, which needs no rule.
	disk *nodeapi.Rule
	link linkapi.Rule

	// These are guarded by traps.mu.
	catches int
	removed bool
}

type traps struct {
	mu  sync.Mutex
	all []*trap
}

// set puts a trap in force.
func (w *World) set(ctx context.Context, t *trap) error {
	t.hit = make(chan struct{})
	for i, p := range t.places {
		p.id = fmt.Sprintf("%d.%d", t.fault.record.ID, i)
		// No node may boot, and so set the trap again, between here and its rule.
		// Steps run one at a time, so taking several of these locks cannot deadlock.
		if p.node != nil {
			p.node.lifecycle.Lock()
			defer p.node.lifecycle.Unlock()
		}
	}
	w.traps.mu.Lock()
	w.traps.all = append(w.traps.all, t)
	w.traps.mu.Unlock()
	return each(t.places, func(p *place) error { return w.place(ctx, p, t.times) })
}

func (w *World) place(ctx context.Context, p *place, times int) error {
	switch {
	case p.route != nil:
		rule := p.link
		rule.ID, rule.Link, rule.Times = p.id, p.route.name, times
		return w.links.AddRule(ctx, rule)
	case p.disk != nil:
		rule := *p.disk
		rule.ID, rule.Times = p.id, times
		return p.node.supervisor.AddRule(ctx, rule)
	default:
		return p.node.supervisor.Fill(ctx, "")
	}
}

// remove takes a rule away and lets go of what it holds. For a disk, the caller
// holds the node's lifecycle lock.
func (w *World) remove(ctx context.Context, p *place, outcome linkapi.Outcome) error {
	w.traps.mu.Lock()
	removed := p.removed
	w.traps.mu.Unlock()
	if removed {
		return nil
	}
	var err error
	if p.route != nil {
		if _, err = w.links.RemoveRule(ctx, p.id, outcome); err == nil {
			err = w.drainLinks(ctx)
		}
	} else {
		if p.disk != nil {
			_, err = p.node.supervisor.Release(ctx, p.id)
		} else {
			_, err = p.node.supervisor.Free(ctx, "")
		}
		// A rule goes with the boot that it was set in.
		if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, nodeapi.ErrPowerOff) {
			err = p.node.drain(ctx)
		}
	}
	w.traps.mu.Lock()
	p.removed = true
	w.traps.mu.Unlock()
	return err
}

func (w *World) removeAll(ctx context.Context, places []*place) error {
	return each(places, func(p *place) error {
		if p.node != nil {
			p.node.lifecycle.Lock()
			defer p.node.lifecycle.Unlock()
		}
		return w.remove(ctx, p, linkapi.Proceed)
	})
}

// release ends a trap. An armed fault that has fired is waited for, and ends its own hold.
func (w *World) release(ctx context.Context, t *trap) error {
	w.traps.mu.Lock()
	ended, fired := t.ended, t.strike != nil && t.caught
	t.ended = true
	w.traps.mu.Unlock()
	switch {
	case fired:
		return w.awaitHit(ctx, t, patience)
	case ended:
		return nil
	}
	if err := w.removeAll(ctx, t.places); err != nil {
		return err
	}
	t.fault.heal("released")
	return nil
}

func (w *World) awaitHit(ctx context.Context, t *trap, within time.Duration) error {
	select {
	case <-t.hit:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(within):
	}
	w.traps.mu.Lock()
	caught := t.caught
	w.traps.mu.Unlock()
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

// findTraps returns the traps for which keep is true. It may read guarded fields.
func (w *World) findTraps(keep func(*trap) bool) []*trap {
	w.traps.mu.Lock()
	defer w.traps.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.traps.all), func(t *trap) bool { return !keep(t) })
}

func (w *World) withTrap(name string, do func(*trap) error) error {
	found := w.findTraps(func(t *trap) bool { return t.name == name })
	if len(found) == 0 {
		return fmt.Errorf("no fault is named %q", name)
	}
	return do(found[len(found)-1])
}

// onDisk calls visit for each rule that lies on a node's disks. The caller holds its lifecycle lock.
func (w *World) onDisk(n *node, visit func(t *trap, p *place, catches int) error) error {
	for _, t := range w.findTraps(func(*trap) bool { return true }) {
		for _, p := range t.places {
			w.traps.mu.Lock()
			here, catches := p.node == n && !p.removed, p.catches
			w.traps.mu.Unlock()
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
func (w *World) releaseCaught(ctx context.Context, n *node) error {
	if err := n.drain(ctx); err != nil {
		return err
	}
	return w.onDisk(n, func(t *trap, p *place, catches int) error {
		if !t.holds || catches == 0 {
			return nil
		}
		if err := w.remove(ctx, p, linkapi.Proceed); err != nil {
			return err
		}
		w.traps.mu.Lock()
		defer w.traps.mu.Unlock()
		if t.strike == nil && t.gone() {
			t.fault.heal("ended by the restart")
		}
		return nil
	})
}

// rearm sets a node's traps again in a new boot, if they have catches left. Their count of matches starts again.
func (w *World) rearm(ctx context.Context, n *node) error {
	return w.onDisk(n, func(t *trap, p *place, catches int) error {
		if t.times > 0 && catches >= t.times {
			return nil
		}
		return w.place(ctx, p, max(t.times-catches, 0))
	})
}
