// Package world is one running instance of a suite: its nodes, the links
// between them, and the faults that can be done to both.
package world

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/cluster"
	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/harness/internal/rundir"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/suite"
	"github.com/aftershock/aftershock/harness/internal/target"
	"github.com/aftershock/aftershock/internal/linkapi"
)

const (
	// patience is how long a step waits unless it is told otherwise.
	patience = 30 * time.Second
	// A wait looks every pollInterval at first. As it grows long it looks less often,
	// down to every slowestPoll, for looking is most of what it costs the machine.
	pollInterval, slowestPoll = 25 * time.Millisecond, 100 * time.Millisecond
)

// EveryNode is a Trace that leaves out none.
const EveryNode = "*"

// A Spec is all that a world is made from.
type Spec struct {
	Engine   *engine.Engine
	Images   *Images
	Testbeds *Testbeds
	// Cluster is nil for a suite without one.
	Cluster  cluster.ControlPlane
	Suite    *suite.Suite
	Target   *target.Target
	Scenario *scenario.Scenario
	Defects  []string
	// Trace names a node or role whose disk operations and requests are all recorded.
	Trace    string
	Recorder *rundir.Recorder
	// Fail ends the run when the world breaks between or behind the steps.
	Fail func(error)
}

// A World implements suite.World.
type World struct {
	spec     Spec
	token    string
	nodes    []*node
	routes   []*route
	testbed  *testbed
	links    *linkapi.Client
	linkSeq  cursor
	resolver suite.Resolver
	redact   *strings.Replacer

	// Observers end with the audit. The plumbing, which they depend on, ends after them.
	observers, plumbing *workers

	faults    faults
	traps     traps
	survivors survivors
	// outage is the fault that keeps the API server down.
	outage *fault
	hurry  atomic.Int64
}

// Nodes implements suite.World.
func (w *World) Nodes(role string) []suite.Node {
	var nodes []suite.Node
	for _, n := range w.nodes {
		if n.role == role {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// Cluster implements suite.World.
func (w *World) Cluster() *rest.Config {
	if w.spec.Cluster == nil {
		return nil
	}
	return rest.CopyConfig(w.spec.Cluster.Access().Admin)
}

// Timing implements suite.World.
func (w *World) Timing(name string) time.Duration { return w.spec.Target.Timings[name] }

// Setting implements suite.World.
func (w *World) Setting(name string) string { return w.spec.Target.Settings[name] }

// Record implements suite.World.
func (w *World) Record(lane string, r history.Record) history.Event {
	return w.spec.Recorder.Record(lane, r)
}

// Now implements suite.World.
func (w *World) Now() time.Duration { return w.spec.Recorder.Now() }

// History implements suite.World.
func (w *World) History() *history.History { return w.spec.Recorder.History() }

// Go implements suite.World.
func (w *World) Go(observe func(context.Context) error) { w.observers.run(observe) }

// Await implements suite.World.
func (w *World) Await(ctx context.Context, want string, within time.Duration, look func(context.Context) (string, bool)) error {
	return await(ctx, want, w.hurried(within), pollInterval, look)
}

// Hurry makes waits run out after at most so long. Zero gives each its own time again.
func (w *World) Hurry(within time.Duration) { w.hurry.Store(int64(within)) }

func (w *World) hurried(within time.Duration) time.Duration {
	return min(within, cmp.Or(time.Duration(w.hurry.Load()), within))
}

func await(ctx context.Context, want string, within, interval time.Duration, look func(context.Context) (string, bool)) error {
	bounded, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	var last string
	for began := time.Now(); ; {
		seen, ok := look(bounded)
		if ok {
			return nil
		}
		// A look that the deadline cut off saw only the deadline.
		if last == "" || bounded.Err() == nil {
			last = seen
		}
		if sleep(bounded, min(max(interval, time.Since(began)/5), slowestPoll)) == nil {
			continue
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return fmt.Errorf("%w %s for %s; last seen: %s", suite.ErrUnmet, within, want, last)
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return ctx.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// find returns the nodes that a step means by a name.
func (w *World) find(ctx context.Context, name string) ([]*node, error) {
	if found := w.named(name); len(found) > 0 {
		return found, nil
	}
	if w.resolver == nil {
		return nil, fmt.Errorf("there is no node %q", name)
	}
	resolved, err := w.resolver.Resolve(ctx, name)
	if err != nil {
		return nil, err
	}
	if found := w.named(resolved); len(found) > 0 {
		return found, nil
	}
	return nil, fmt.Errorf("%s stands for %q, and there is no such node", name, resolved)
}

func (w *World) named(name string) []*node {
	var found []*node
	for _, n := range w.nodes {
		if n.name == name || n.role == name || name == EveryNode {
			found = append(found, n)
		}
	}
	return found
}
