package world

import (
	"context"
	"errors"
	"slices"

	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/harness/internal/pki"
	"github.com/aftershock/aftershock/harness/suite"
)

// Build starts the containers and opens the links, but does not start the nodes' programs.
func (w *World) Build(ctx context.Context) error {
	ca, err := w.authority()
	if err != nil {
		return err
	}
	outside := "bridge"
	if w.spec.Cluster != nil {
		outside = w.spec.Cluster.Access().Network
	}
	var names []string
	for _, n := range w.topology.nodes {
		names = append(names, n.name)
	}
	w.testbed = w.spec.Testbeds.take(outside, names)
	if err := w.testbed.lay(seenThrough(ctx), w.spec.Engine); err != nil {
		return err
	}
	for i, n := range w.topology.nodes {
		n.sandbox = w.testbed.sandboxes[i]
	}
	if err := each(w.topology.nodes, func(n *node) error {
		if err := n.issue(ctx, ca); err != nil {
			return err
		}
		return n.reportPod(ctx)
	}); err != nil {
		return err
	}
	w.redact = redactor(w.topology.nodes)
	starts := []func(context.Context) error{w.openTestbed}
	for _, n := range w.topology.nodes {
		starts = append(starts, n.startContainer)
	}
	if err := each(starts, func(start func(context.Context) error) error { return start(ctx) }); err != nil {
		return err
	}
	w.plumbing.run(func(ctx context.Context) error { return w.proxy.follow(ctx, w.handleLinkEvent) })
	if err := each(w.topology.routes, func(r *route) error {
		if r.link.From == suite.APIServer {
			return w.openWebhook(ctx, r)
		}
		return r.open(ctx, ca)
	}); err != nil {
		return err
	}
	return each(w.topology.nodes, func(n *node) error { return n.attach(ctx, "first") })
}

// seenThrough is the context for making something in the engine, which would finish
// an abandoned request and leave Remove with no handle on the result. Each call
// to the engine has a deadline of its own.
func seenThrough(ctx context.Context) context.Context { return context.WithoutCancel(ctx) }

func (w *World) authority() (*pki.Authority, error) {
	if w.spec.Cluster != nil {
		return w.spec.Cluster.Access().CA, nil
	}
	return pki.NewAuthority("aftershock")
}

func (w *World) openTestbed(ctx context.Context) error {
	if err := w.testbed.open(ctx, w.spec.Engine, w.spec.Images.proxy); err != nil {
		return err
	}
	w.proxy.client = w.testbed.links
	return nil
}

// Start runs every node's program and waits until all are ready.
func (w *World) Start(ctx context.Context, driver suite.Driver) error {
	w.topology.resolver, _ = driver.(suite.Resolver)
	return each(w.topology.nodes, func(n *node) error {
		if err := n.mountAll(ctx); err != nil {
			return err
		}
		n.lifecycle.Lock()
		err := n.start(ctx)
		n.lifecycle.Unlock()
		if err != nil {
			return err
		}
		return n.awaitReady(ctx)
	})
}

// Stop ends the observers, records what the nodes and links still had to say,
// and stops following them.
func (w *World) Stop(ctx context.Context) error {
	w.observers.end()
	defer w.plumbing.end()
	if ctx.Err() != nil || w.proxy.client == nil {
		return nil
	}
	drain := func(events func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		return events(ctx)
	}
	return errors.Join(drain(w.proxy.drain), each(w.topology.nodes, func(n *node) error {
		// The lock lets a reboot that the program asked for finish first.
		n.lifecycle.Lock()
		defer n.lifecycle.Unlock()
		n.retired = true
		return drain(n.drain)
	}))
}

// Containers returns the world's containers.
func (w *World) Containers() []*engine.Container {
	if w.testbed == nil {
		return nil
	}
	return slices.Concat(w.testbed.nodeContainers(), w.testbed.containers())
}

// Remove ends the nodes of a world that has been stopped. Its testbed is kept
// for another world only if this one was sound.
func (w *World) Remove(ctx context.Context, sound bool) error {
	if w.testbed == nil {
		return nil
	}
	err := each(w.topology.nodes, func(n *node) error {
		n.closeClients()
		if n.supervisor == nil {
			return nil
		}
		defer n.supervisor.Disconnect()
		if !sound {
			return nil
		}
		return n.vacate(ctx)
	})
	if err != nil || !sound || !w.testbed.renew(ctx) {
		return errors.Join(err, w.testbed.remove(ctx, w.spec.Engine))
	}
	w.spec.Testbeds.put(w.testbed)
	return nil
}
