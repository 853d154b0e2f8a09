package world

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/faults"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/internal/linkapi"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// An injector carries out the built-in steps, and ends their faults.
type injector struct {
	*topology
	faults       *faultLog
	traps        *traps
	proxy        *proxy
	controlPlane *controlPlane
	waits        *waitLimit
	snapshots    map[string]snapshot
	history      func() *history.History
}

func (in *injector) do(ctx context.Context, s scenario.Step) error {
	verb := s.Verb()
	impair := func(link, node, mode string, c linkapi.Conditions) error {
		return in.eachRoute(ctx, link, node, func(r *route) error { return r.impair(ctx, verb, mode, c) })
	}
	switch s := s.(type) {
	case step.Partition:
		return impair(s.Link, s.Node, cmp.Or(s.Mode, "stall"), partitionConditions(s))
	case step.Latency:
		return impair(s.Link, s.Node, "", linkapi.Conditions{Latency: s.Delay, Jitter: s.Jitter})
	case step.Bandwidth:
		return impair(s.Link, s.Node, "", linkapi.Conditions{BytesPerSecond: int64(s.KBPerSecond) * 1000})
	case step.Heal:
		return in.eachRoute(ctx, s.Link, s.Node, func(r *route) error { return r.heal(ctx) })
	case step.Reset:
		return in.sever(ctx, verb, s.Link, s.Node, "connections were reset", func(r *route) (int, error) {
			return in.proxy.client.Reset(ctx, r.name)
		})

	case step.HoldRequest:
		return in.trapLink(ctx, verb, s.Link, s.From, &trap{name: s.Name, times: 1, holds: true}, faults.RequestHold(s.RequestMatch, s.When))
	case step.FailRequest:
		rule := faults.RequestRule(s.RequestMatch, linkapi.Fail)
		rule.Status, rule.RetryAfterSeconds = s.Status, int(s.RetryAfter.Seconds())
		return in.trapLink(ctx, verb, s.Link, s.From, &trap{name: s.Name, times: max(s.Times, 1)}, rule)
	case step.DropReply:
		return in.trapLink(ctx, verb, s.Link, s.From, &trap{name: s.Name, times: 1}, faults.RequestRule(s.RequestMatch, linkapi.DropReply))
	case step.Conflict:
		return in.conflict(ctx, s)
	case step.HoldEvent:
		t := &trap{name: s.Name, times: 1, holds: true, lasts: s.For}
		return in.trapLink(ctx, verb, s.Link, s.From, t, eventHold(s.EventMatch))
	case step.FreezeView:
		return in.freezeView(ctx, s)
	case step.EndWatch:
		return in.sever(ctx, verb, s.Link, s.From, "watches ended with 410 Gone", func(r *route) (int, error) {
			return in.proxy.client.EndWatches(ctx, r.name, linkapi.Match{Resource: s.Resource})
		})

	case step.Crash:
		return in.faultNodes(ctx, verb, "", s.Node, s.At, crash)
	case step.Reboot:
		return in.faultNodes(ctx, verb, cmp.Or(s.Reason, "reboot"), s.Node, s.At, reboot)
	case step.PowerCut:
		cut := powerCut
		if s.StayDown {
			cut = powerCutAndStayDown
		}
		return in.faultNodes(ctx, verb, cmp.Or(s.Keep, "nothing"), s.Node, s.At, cut)
	case step.Start:
		return in.eachNode(ctx, s.Node, func(n *node) error { return n.endOutage(ctx) })
	case step.Pause:
		return in.faultNodes(ctx, verb, "", s.Node, s.At, suspend)
	case step.Resume:
		return in.eachNode(ctx, s.Node, func(n *node) error { return n.resume(ctx) })
	case step.AwaitReady:
		return in.eachNode(ctx, s.Node, func(n *node) error { return n.awaitReady(ctx) })

	case step.SetClock:
		return in.eachNode(ctx, s.Node, func(n *node) error { return n.setClock(ctx, s) })
	case step.SkipTime:
		return in.skipTime(ctx, s)

	case step.HoldDisk:
		return in.trapDisk(ctx, verb, s.Node, &trap{name: s.Name, times: 1, holds: true}, diskHold(s.DiskMatch, s.When))
	case step.FailDisk:
		rule := diskRule(s.DiskMatch, nodeapi.Fail)
		rule.Errno = nodeapi.Errno(s.Error)
		return in.trapDisk(ctx, verb, s.Node, &trap{name: s.Name, times: max(s.Times, 1)}, rule)
	case step.FillDisk:
		return in.trapDisk(ctx, verb, s.Node, &trap{name: s.Name}, nil)
	case step.FreeDisk:
		return in.eachNode(ctx, s.Node, func(n *node) error { return in.traps.freeDisk(ctx, n) })
	case step.SnapshotDisk:
		return in.snapshotDisk(ctx, s)
	case step.RestoreDisk:
		return in.restoreDisk(ctx, s)
	case step.RemoveFiles:
		return in.tamper(ctx, verb, s.Node, nodeapi.Tamper{Action: nodeapi.Remove, Path: nodeapi.Glob(s.Path)})
	case step.TruncateFiles:
		return in.tamper(ctx, verb, s.Node, nodeapi.Tamper{Action: nodeapi.Truncate, Path: nodeapi.Glob(s.Path), Size: int64(s.Size)})
	case step.AgeFiles:
		return in.tamper(ctx, verb, s.Node, nodeapi.Tamper{Action: nodeapi.Age, Path: nodeapi.Glob(s.Path), By: s.By})

	case step.AwaitHit:
		within := in.waits.bound(cmp.Or(s.Within, patience))
		return in.traps.with(s.Name, func(t *trap) error { return in.traps.awaitHit(ctx, t, within) })
	case step.Release:
		return in.traps.with(s.Name, func(t *trap) error { return in.traps.release(ctx, t) })
	case step.Sleep:
		return sleep(ctx, s.For)

	case step.Apply:
		return in.controlPlane.apply(ctx, s, in.waits.bound(patience))
	case step.DeleteChild:
		return in.deleteChild(ctx, s)
	case step.EditChild:
		return in.editChild(ctx, s)
	case step.RevokeAccess:
		match := linkapi.Match{Resource: cmp.Or(s.Resource, linkapi.AnyResource)}
		rule := linkapi.Rule{Action: linkapi.Fail, Status: http.StatusForbidden, Match: match}
		return in.trapLink(ctx, verb, s.Link, "", &trap{name: s.Name}, rule)

	case step.StopAPIServer, step.StartAPIServer, step.SnapshotEtcd, step.RestoreEtcd, step.CompactEtcd:
		return in.controlPlane.do(ctx, s)
	}
	return fmt.Errorf("%s is not a built-in step", verb)
}

// heal ends every fault that is still in force.
func (in *injector) heal(ctx context.Context) error {
	// Armed faults go first, or the operations that the others let go would fire them.
	for _, armed := range []bool{true, false} {
		set := in.traps.find(func(t *trap) bool { return (t.strike != nil) == armed })
		if err := each(set, func(t *trap) error { return in.traps.release(ctx, t) }); err != nil {
			return err
		}
	}
	if err := each(in.nodes, func(n *node) error { return n.correctClock(ctx) }); err != nil {
		return err
	}
	if err := in.controlPlane.endOutage(ctx); err != nil {
		return err
	}
	if err := each(in.routes, func(r *route) error { return r.heal(ctx) }); err != nil {
		return err
	}
	return each(in.nodes, func(n *node) error { return errors.Join(n.resume(ctx), n.endOutage(ctx)) })
}
