package world

import (
	"context"

	"github.com/aftershock/aftershock/internal/linkapi"
)

// A node that stays down is booted at once, so that its disks can be looked at and tampered with.
// Its program is not started and its links stay dark, so nobody can tell.

func powerCutAndStayDown(ctx context.Context, n *node, f *fault, letGo release) error {
	n.outage = f
	f.staysDown()
	return powerCut(ctx, n, f, letGo)
}

// unlessDown makes a fault miss a node that has no power.
func unlessDown(do nodeFault) nodeFault {
	return func(ctx context.Context, n *node, f *fault, letGo release) error {
		if n.outage == nil {
			return do(ctx, n, f, letGo)
		}
		f.heal("the node was down")
		return letGo(ctx, linkapi.Abort)
	}
}

func (n *node) isDown() bool {
	n.lifecycle.Lock()
	defer n.lifecycle.Unlock()
	return n.outage != nil
}

func (n *node) endOutage(ctx context.Context) error {
	n.lifecycle.Lock()
	defer n.lifecycle.Unlock()
	f := n.outage
	if f == nil {
		return nil
	}
	n.outage = nil
	if err := n.powerOn(ctx); err != nil {
		return err
	}
	f.heal("started again")
	return nil
}

// powerOn ends a boot, unless the node stays down. The caller holds the lifecycle lock.
func (n *node) powerOn(ctx context.Context) error {
	if n.outage != nil {
		return nil
	}
	if err := each(n.routes, func(r *route) error { return r.light(ctx, n) }); err != nil {
		return err
	}
	return n.start(ctx)
}
