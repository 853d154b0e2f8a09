package world

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// A program that exits is started again, as an init system would do. The pause
// before that doubles for one that keeps exiting.
const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = time.Second
	stableAfter  = 5 * time.Second
)

// A boot is one life of a node's supervisor.
type boot struct {
	id, reason string
	handled    cursor
}

// attach boots a supervisor that has just started, and follows its events.
func (n *node) attach(ctx context.Context, reason string) error {
	files, err := n.bootFiles(n.supervisor == nil)
	if err != nil {
		return err
	}
	if n.supervisor == nil {
		n.supervisor = nodeapi.NewClient(func(ctx context.Context) (net.Conn, error) {
			return n.world.proxy.client.Dial(ctx, n.address(nodeapi.DefaultPort))
		}, n.sandbox.token)
	}
	if err := awaitContainer(ctx, n.sandbox.container, "the supervisor of "+n.name, n.supervisor.Ping); err != nil {
		return err
	}
	info, err := n.supervisor.Boot(ctx, files)
	if err != nil {
		return fmt.Errorf("booting %s: %w", n.name, err)
	}
	if err := n.project(ctx, n.mounts...); err != nil {
		return err
	}
	b := &boot{id: info.BootID, reason: reason}
	n.values["boot.id"], n.values["boot.reason"] = b.id, reason
	n.mu.Lock()
	n.boot = b
	n.mu.Unlock()
	n.world.plumbing.run(func(ctx context.Context) error {
		err := n.follow(ctx, b)
		if n.currentBoot() != b {
			return nil
		}
		return fmt.Errorf("lost contact with %s, whose container or proxy was stopped or removed from outside the run: %w", n.name, err)
	})
	return nil
}

func (n *node) follow(ctx context.Context, b *boot) error {
	stream, err := n.supervisor.Events(ctx, 0)
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	for {
		event, err := stream.Next()
		if err != nil {
			return err
		}
		n.handle(b, event)
		b.handled.set(event.Seq)
	}
}

// handle must not block: whoever holds the lifecycle lock may be waiting for it.
func (n *node) handle(b *boot, e nodeapi.Event) {
	w := n.world
	switch e.Kind {
	case nodeapi.EventLog:
		line := w.redact.Replace(e.Line)
		w.Record(n.name, history.Log(line))
		n.mu.Lock()
		n.tail = append(n.tail[max(0, len(n.tail)-tailLines+1):], line)
		n.mu.Unlock()
	case nodeapi.EventStarted:
		w.Record(n.name, history.Start{BootID: b.id, Reason: b.reason})
		n.mu.Lock()
		n.running, n.paused, n.startedAt = true, false, time.Now()
		n.mu.Unlock()
	case nodeapi.EventExited:
		n.exited(b, *e.Exit)
	case nodeapi.EventHeld, nodeapi.EventFailed:
		w.traps.caughtOnDisk(n, e)
	case nodeapi.EventRelied:
		n.reliedOn(e.Path)
	case nodeapi.EventClockRead:
		n.clock.read(*e.Clock)
	case nodeapi.EventClockBypassed:
		n.bypassedClock(e.Line)
	case nodeapi.EventTraced:
		w.Record(n.name, history.DiskOp{Op: string(e.Operation.Op), Path: e.Operation.Path, To: e.Operation.To})
	}
}

func (n *node) exited(b *boot, exit nodeapi.Exit) {
	n.world.Record(n.name, history.Exit{Status: exit.Code, Forced: exit.Requested})
	n.closeClients()
	n.mu.Lock()
	n.running = false
	if exit.Requested || time.Since(n.startedAt) > stableAfter {
		n.backoff = 0
	}
	if !exit.Requested {
		n.backoff = min(max(2*n.backoff, firstBackoff), maxBackoff)
	}
	wasReady, backoff := n.wasReady, n.backoff
	n.mu.Unlock()

	switch {
	case exit.Requested:
	// A pod may rightly exit until another is up.
	case !wasReady && n.spec.Deployment == "":
		n.world.spec.Fail(fmt.Errorf("%s exited at start (%s)%s", n.name, exit, n.lastWords()))
	case n.spec.RebootStatus != 0 && exit.Code == n.spec.RebootStatus:
		n.later(b, 0, func(ctx context.Context) error {
			if _, err := n.supervisor.Shutdown(ctx, grace); err != nil {
				return err
			}
			if err := errors.Join(n.endHolds(ctx, nothingHeld), n.goDark(ctx)); err != nil {
				return err
			}
			return n.bootAgain(ctx, "requested")
		})
	default:
		n.later(b, backoff, n.ensureStarted)
	}
}

// later acts on the node after a delay, unless the boot has ended by then.
func (n *node) later(b *boot, delay time.Duration, act func(context.Context) error) {
	n.world.plumbing.run(func(ctx context.Context) error {
		if err := sleep(ctx, delay); err != nil {
			return err
		}
		n.lifecycle.Lock()
		defer n.lifecycle.Unlock()
		if n.retired || n.currentBoot() != b {
			return nil
		}
		return act(ctx)
	})
}

// drain returns once all that the node has done so far is in the history.
func (n *node) drain(ctx context.Context) error {
	b := n.currentBoot()
	if b == nil {
		return nil
	}
	info, err := n.supervisor.Info(ctx)
	if err != nil {
		return fmt.Errorf("reaching %s: %w", n.name, err)
	}
	return b.handled.reach(ctx, info.LastEvent)
}

// start runs the program. The caller holds the lifecycle lock.
func (n *node) start(ctx context.Context) error {
	argv, user := n.world.spec.Images.roles[n.role].with(n.spec)
	if len(argv) == 0 {
		return fmt.Errorf("the image of %s has no entry point; give the role a command", n.name)
	}
	var env []string
	for _, name := range slices.Sorted(maps.Keys(n.spec.Env)) {
		env = append(env, name+"="+n.spec.Env[name])
	}
	for _, words := range [][]string{argv, env} {
		for i := range words {
			var err error
			if words[i], err = n.expand(words[i]); err != nil {
				return err
			}
		}
	}
	n.mu.Lock()
	if !n.running {
		n.lives++
	}
	n.mu.Unlock()
	command := nodeapi.Command{Argv: argv, Env: env, User: user, Clock: n.world.spec.clocking()}
	if _, err := n.supervisor.Start(ctx, command); err != nil {
		return fmt.Errorf("starting %s: %w", n.name, err)
	}
	return n.drain(ctx)
}

// ensureStarted starts the program unless it runs. A fault calls it so as not to
// miss one that has just exited and is about to be started again.
func (n *node) ensureStarted(ctx context.Context) error {
	if err := n.start(ctx); !errors.Is(err, nodeapi.ErrRunning) {
		return err
	}
	return nil
}

// goDark ends the boot of a node whose program has ended: its links go dark, and its last events are recorded.
func (n *node) goDark(ctx context.Context) error { return errors.Join(n.darken(ctx), n.drain(ctx)) }

// bootAgain restarts a node that has gone dark. The caller holds the lifecycle lock.
func (n *node) bootAgain(ctx context.Context, reason string) error {
	n.mu.Lock()
	n.boot, n.running = nil, false
	n.mu.Unlock()
	if err := n.supervisor.Restart(ctx); err != nil {
		return fmt.Errorf("restarting %s: %w", n.name, err)
	}
	if err := n.attach(ctx, reason); err != nil {
		return err
	}
	if err := errors.Join(n.world.traps.rearm(ctx, n), n.watchSurvivors(ctx), n.restoreClock(ctx)); err != nil {
		return err
	}
	if n.tracing {
		if err := n.supervisor.Trace(ctx, true); err != nil {
			return err
		}
	}
	return n.powerOn(ctx)
}

func (n *node) darken(ctx context.Context) error {
	return each(n.routes, func(r *route) error { return r.darken(ctx, n) })
}
