package world

import (
	"cmp"
	"context"
	"fmt"

	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/internal/linkapi"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// Do implements suite.World.
func (w *World) Do(ctx context.Context, s scenario.Step) error {
	verb := s.Verb()
	impair := func(link, node, mode string, c linkapi.Conditions) error {
		return w.eachRoute(ctx, link, node, func(r *route) error { return r.impair(ctx, verb, mode, c) })
	}
	switch s := s.(type) {
	case step.Partition:
		return impair(s.Link, s.Node, cmp.Or(s.Mode, "stall"), partitionConditions(s))
	case step.Latency:
		return impair(s.Link, s.Node, "", linkapi.Conditions{Latency: s.Delay, Jitter: s.Jitter})
	case step.Bandwidth:
		return impair(s.Link, s.Node, "", linkapi.Conditions{BytesPerSecond: int64(s.KBPerSecond) * 1000})
	case step.Heal:
		return w.eachRoute(ctx, s.Link, s.Node, func(r *route) error { return r.heal(ctx) })
	case step.Reset:
		return w.sever(ctx, verb, s.Link, s.Node, "connections were reset", func(r *route) (int, error) { return w.links.Reset(ctx, r.name) })

	case step.HoldRequest:
		return w.trapLink(ctx, verb, s.Link, s.From, &trap{name: s.Name, times: 1, holds: true}, requestHold(s.RequestMatch, s.When))
	case step.FailRequest:
		rule := requestRule(s.RequestMatch, linkapi.Fail)
		rule.Status = s.Status
		return w.trapLink(ctx, verb, s.Link, s.From, &trap{name: s.Name, times: max(s.Times, 1)}, rule)
	case step.DropReply:
		return w.trapLink(ctx, verb, s.Link, s.From, &trap{name: s.Name, times: 1}, requestRule(s.RequestMatch, linkapi.DropReply))
	case step.HoldEvent:
		return w.trapLink(ctx, verb, s.Link, s.From, &trap{name: s.Name, times: 1, holds: true}, eventHold(s.EventMatch))
	case step.EndWatch:
		return w.sever(ctx, verb, s.Link, s.From, "watches ended with 410 Gone", func(r *route) (int, error) {
			return w.links.EndWatches(ctx, r.name, linkapi.Match{Resource: s.Resource})
		})

	case step.Crash:
		return w.faultNodes(ctx, verb, "", s.Node, s.At, crash)
	case step.Reboot:
		return w.faultNodes(ctx, verb, cmp.Or(s.Reason, "reboot"), s.Node, s.At, reboot)
	case step.PowerCut:
		return w.faultNodes(ctx, verb, cmp.Or(s.Keep, "nothing"), s.Node, s.At, powerCut)
	case step.Pause:
		return w.faultNodes(ctx, verb, "", s.Node, s.At, suspend)
	case step.Resume:
		return w.eachNode(ctx, s.Node, func(n *node) error { return n.resume(ctx) })
	case step.AwaitReady:
		return w.eachNode(ctx, s.Node, func(n *node) error { return n.awaitReady(ctx) })

	case step.HoldDisk:
		return w.trapDisk(ctx, verb, s.Node, &trap{name: s.Name, times: 1, holds: true}, diskHold(s.DiskMatch, s.When))
	case step.FailDisk:
		rule := diskRule(s.DiskMatch, nodeapi.Fail)
		rule.Errno = nodeapi.Errno(s.Error)
		return w.trapDisk(ctx, verb, s.Node, &trap{name: s.Name, times: max(s.Times, 1)}, rule)
	case step.FillDisk:
		return w.trapDisk(ctx, verb, s.Node, &trap{name: s.Name}, nil)
	case step.FreeDisk:
		return w.eachNode(ctx, s.Node, func(n *node) error { return w.freeDisk(ctx, n) })
	case step.RemoveFiles:
		return w.tamper(ctx, verb, s.Node, nodeapi.Tamper{Action: nodeapi.Remove, Path: nodeapi.Glob(s.Path)})
	case step.TruncateFiles:
		return w.tamper(ctx, verb, s.Node, nodeapi.Tamper{Action: nodeapi.Truncate, Path: nodeapi.Glob(s.Path), Size: int64(s.Size)})
	case step.AgeFiles:
		return w.tamper(ctx, verb, s.Node, nodeapi.Tamper{Action: nodeapi.Age, Path: nodeapi.Glob(s.Path), By: s.By})

	case step.AwaitHit:
		return w.withTrap(s.Name, func(t *trap) error { return w.awaitHit(ctx, t, w.hurried(cmp.Or(s.Within, patience))) })
	case step.Release:
		return w.withTrap(s.Name, func(t *trap) error { return w.release(ctx, t) })
	case step.Sleep:
		return sleep(ctx, s.For)

	case step.StopAPIServer, step.StartAPIServer, step.SnapshotEtcd, step.RestoreEtcd, step.CompactEtcd:
		return w.doToCluster(ctx, s)
	}
	return fmt.Errorf("%s is not a built-in step", verb)
}

func (w *World) eachNode(ctx context.Context, name string, do func(*node) error) error {
	nodes, err := w.find(ctx, name)
	if err != nil {
		return err
	}
	return each(nodes, do)
}

func (w *World) eachRoute(ctx context.Context, link, node string, do func(*route) error) error {
	routes, err := w.findRoutes(ctx, link, node)
	if err != nil {
		return err
	}
	return each(routes, do)
}

// Trace turns the recording of the traced node's disk operations on or off.
func (w *World) Trace(ctx context.Context, on bool) error {
	return each(w.named(w.spec.Trace), func(n *node) error {
		n.lifecycle.Lock()
		defer n.lifecycle.Unlock()
		n.tracing = on
		return n.supervisor.Trace(ctx, on)
	})
}

// Heal ends every fault that is still in force.
func (w *World) Heal(ctx context.Context) error {
	// Armed faults go first, or the operations that the others let go would fire them.
	for _, armed := range []bool{true, false} {
		set := w.findTraps(func(t *trap) bool { return (t.strike != nil) == armed })
		if err := each(set, func(t *trap) error { return w.release(ctx, t) }); err != nil {
			return err
		}
	}
	if err := w.endOutage(ctx); err != nil {
		return err
	}
	if err := each(w.routes, func(r *route) error { return r.heal(ctx) }); err != nil {
		return err
	}
	return each(w.nodes, func(n *node) error { return n.resume(ctx) })
}
