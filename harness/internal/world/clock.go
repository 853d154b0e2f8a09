package world

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/faults"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/harness/suite"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// readWithin is how long a step waits for a running program to read its moved clock. A later reading is a proof too.
const readWithin = 2 * time.Second

// A ClockRefusal ends a run in which some program would not go by its moved clock, and so must not be judged.
type ClockRefusal struct{ Verb, Reason string }

func (r *ClockRefusal) Error() string { return r.Verb + " " + r.Reason }

func refusal(verb, who, how string) *ClockRefusal {
	return &ClockRefusal{Verb: verb, Reason: fmt.Sprintf("cannot move the clock of %s: %s", who, how)}
}

// refused makes a ClockRefusal of an error that calls for one.
func refused(verb, who string, err error) error {
	if errors.Is(err, nodeapi.ErrClockBypassed) {
		return refusal(verb, who, nodeapi.HowBypassed(err))
	}
	return err
}

// clocking leaves the programs untraced unless the scenario or the driver moves a clock.
func (s Spec) clocking() nodeapi.Clocking {
	if s.SkipsWaits || slices.ContainsFunc(s.Scenario.Steps, func(l scenario.Line) bool {
		return faults.RowOf(l.Step.Verb()).Effects&step.MovesClock != 0
	}) {
		return nodeapi.MovableClock
	}
	return nodeapi.MachineClock
}

// A nodeClock is what outlasts a node's boots of the faults of its clock. It changes under the lifecycle lock.
type nodeClock struct {
	mu sync.Mutex
	at nodeapi.Clock
	// skews are the steps in force, and unread the moves that the program is not yet known to have seen, oldest first.
	skews  []*fault
	unread []move
}

type move struct {
	fault *fault
	to    nodeapi.Clock
}

func (c *nodeClock) now() nodeapi.Clock {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.at
}

// read takes a reading as the proof of each move that it shows, and of those that led there.
func (c *nodeClock) read(at nodeapi.Clock) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, m := range slices.Backward(c.unread) {
		if m.to == at {
			for _, m := range c.unread[:i+1] {
				m.fault.bit("its program has read its clock, which is " + describeOffset(at.Skipped+at.Stepped))
			}
			c.unread = c.unread[i+1:]
			return
		}
	}
}

func describeOffset(d time.Duration) string {
	switch {
	case d < 0:
		return fmt.Sprintf("%s behind", -d)
	case d > 0:
		return fmt.Sprintf("%s ahead", d)
	}
	return "right again"
}

// bypassedClock ends the run before the program can be blamed for what follows.
func (n *node) bypassedClock(how string) {
	verb := step.SetClock{}.Verb()
	if n.clock.now().Skipped != 0 {
		verb = step.SkipTime{}.Verb()
	}
	n.world.spec.Fail(refusal(verb, n.name, how))
}

// restoreClock gives a new boot the clock of the last.
func (n *node) restoreClock(ctx context.Context) error {
	if at := n.clock.now(); at != (nodeapi.Clock{}) {
		return n.supervisor.SetClock(ctx, at)
	}
	return nil
}

// moveClock changes the node's clock, as a fault, and returns that once a running program has seen it.
func (n *node) moveClock(ctx context.Context, verb string, by nodeapi.Clock) (*fault, error) {
	n.lifecycle.Lock()
	defer n.lifecycle.Unlock()
	to := n.clock.now()
	to.Skipped, to.Stepped = to.Skipped+by.Skipped, to.Stepped+by.Stepped
	if max(to.Skipped, (to.Skipped+to.Stepped).Abs()) > step.MaxClockMove {
		return nil, fmt.Errorf("the steps take the clock of %s over 100 days from the true time; shorten them", n.name)
	}
	f := n.world.faults.inject(describeNodes(verb, (by.Skipped + by.Stepped).String(), []*node{n}))
	n.clock.mu.Lock()
	n.clock.at, n.clock.unread = to, append(n.clock.unread, move{f, to})
	n.clock.mu.Unlock()
	if n.currentBoot() == nil {
		return f, nil
	}
	if err := n.supervisor.SetClock(ctx, to); err != nil {
		return nil, refused(verb, n.name, err)
	}
	// A wait that runs out leaves the fault unproven, which the judge weighs.
	_ = await(ctx, "a reading", readWithin, bootPoll, func(context.Context) (string, bool) {
		return "", f.proven() || !n.Running()
	})
	return f, context.Cause(ctx)
}

// setClock steps the wall clock, or with zero puts it right.
func (n *node) setClock(ctx context.Context, s step.SetClock) error {
	if s.By == 0 {
		return n.correctClock(ctx)
	}
	f, err := n.moveClock(ctx, s.Verb(), nodeapi.Clock{Stepped: s.By})
	if err != nil {
		return err
	}
	n.clock.mu.Lock()
	n.clock.skews = append(n.clock.skews, f)
	n.clock.mu.Unlock()
	if n.clock.now().Stepped == 0 {
		return n.correctClock(ctx)
	}
	return nil
}

// Skip implements suite.World. It spares the API server, which would then need a restart after every run.
// A move that fails ends the run, since some clocks may have made it.
func (w *World) Skip(ctx context.Context, by time.Duration) bool {
	if !w.spec.SkipsWaits || slices.ContainsFunc(w.topology.nodes, func(n *node) bool { return n.clock.now().Skipped+by > step.MaxClockMove }) {
		return false
	}
	// A wait that runs out meanwhile must not leave the clocks apart.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	w.Record("run", history.Skip(by))
	err := each(w.topology.nodes, func(n *node) error { return refused(step.SkipTime{}.Verb(), n.name, n.skip(ctx, by)) })
	if err != nil {
		w.spec.Fail(err)
	}
	return err == nil
}

// skip moves the node's clock, and with it each fault's move that has yet to be read.
func (n *node) skip(ctx context.Context, by time.Duration) error {
	n.lifecycle.Lock()
	defer n.lifecycle.Unlock()
	c := &n.clock
	c.mu.Lock()
	c.at.Skipped += by
	for i := range c.unread {
		c.unread[i].to.Skipped += by
	}
	c.mu.Unlock()
	// A timer that would have ended the program has now had its chance.
	n.mu.Lock()
	n.startedAt = n.startedAt.Add(-by)
	n.mu.Unlock()
	if n.currentBoot() == nil {
		return nil
	}
	return n.supervisor.SetClock(ctx, c.now())
}

// correctClock ends the steps of the wall clock. What has been skipped stays so.
func (n *node) correctClock(ctx context.Context) error {
	n.lifecycle.Lock()
	defer n.lifecycle.Unlock()
	c := &n.clock
	c.mu.Lock()
	skews := c.skews
	c.at.Stepped, c.skews = 0, nil
	// A step that was never read has not bitten. A skip still can.
	c.unread = slices.DeleteFunc(c.unread, func(m move) bool { return slices.Contains(skews, m.fault) })
	for i := range c.unread {
		c.unread[i].to.Stepped = 0
	}
	c.mu.Unlock()
	if len(skews) > 0 && n.currentBoot() != nil {
		if err := n.supervisor.SetClock(ctx, c.now()); err != nil {
			return refused(step.SetClock{}.Verb(), n.name, err)
		}
	}
	for _, f := range skews {
		f.heal("the clock was put right")
	}
	return nil
}

// skipTime moves the API server first, so that no node is issued anything that has already expired by its own clock.
func (in *injector) skipTime(ctx context.Context, s step.SkipTime) error {
	if c := in.controlPlane.cluster; c != nil {
		f := in.faults.inject(suite.APIServer, history.Fault{Verb: s.Verb(), Mode: s.By.String()})
		proof, err := c.SkipTime(ctx, s.By)
		if err != nil {
			return refused(s.Verb(), "the API server", err)
		}
		f.bit(proof)
		defer f.heal("")
	}
	return each(in.nodes, func(n *node) error {
		f, err := n.moveClock(ctx, s.Verb(), nodeapi.Clock{Skipped: s.By})
		if err == nil {
			f.heal("")
		}
		return err
	})
}
