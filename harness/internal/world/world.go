// Package world is one running instance of a suite: its nodes, the links
// between them, and the faults that can be done to both.
package world

import (
	"context"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/cluster"
	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/harness/internal/expression"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/rundir"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/target"
	"github.com/aftershock/aftershock/harness/suite"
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
	Trace string
	// SkipsWaits lets the driver call Skip.
	SkipsWaits bool
	// Kept is set for a world that is left for people to look into.
	Kept     bool
	Recorder *rundir.Recorder
	// Fail ends the run when the world breaks between or behind the steps.
	Fail func(error)
}

// A World implements suite.World. It makes its parts, and hands each call to the one whose job it is.
type World struct {
	spec     Spec
	topology *topology
	testbed  *testbed
	proxy    *proxy
	faults   *faultLog
	traps    *traps
	injector *injector
	waits    waitLimit
	redact   *strings.Replacer

	// Observers end with the audit. The plumbing, which they depend on, ends after them.
	observers, plumbing *workers
}

// New lays a world out and starts nothing. Its goroutines end with ctx.
func New(ctx context.Context, spec Spec) *World {
	w := &World{
		spec: spec, topology: newTopology(spec.Suite, spec.Target),
		proxy: &proxy{}, faults: newFaultLog(spec.Recorder.Record),
		observers: newWorkers(ctx, spec.Fail), plumbing: newWorkers(ctx, spec.Fail),
	}
	w.traps = &traps{background: w.plumbing.run}
	w.injector = &injector{
		topology: w.topology, faults: w.faults, traps: w.traps, proxy: w.proxy, waits: &w.waits, history: w.History,
		controlPlane: &controlPlane{cluster: spec.Cluster, faults: w.faults}, snapshots: map[string]snapshot{},
	}
	for _, n := range w.topology.nodes {
		n.world = w
	}
	for _, r := range w.topology.routes {
		r.proxy, r.log = w.proxy, w.faults
	}
	return w
}

// Nodes implements suite.World.
func (w *World) Nodes(role string) []suite.Node {
	var nodes []suite.Node
	for _, n := range w.topology.nodes {
		if n.role == role || role == EveryNode {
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

// Checks reports whether the target supports an invariant.
func (w *World) Checks(invariant string) bool { return w.spec.Target.Unchecked[invariant] == "" }

// Invariants implements suite.World.
func (w *World) Invariants() []judge.Invariant {
	return expression.Invariants(w.spec.Target.Invariants)
}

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
func (w *World) Await(
	ctx context.Context, want string, within time.Duration, look func(context.Context) (string, bool),
) error {
	return await(ctx, want, w.waits.bound(within), pollInterval, look)
}

// Hurry makes waits run out after at most so long. Zero gives each its own time again.
func (w *World) Hurry(within time.Duration) { w.waits.Store(int64(within)) }

// InForce implements suite.World.
func (w *World) InForce() []history.Span { return w.faults.active() }

// Do implements suite.World.
func (w *World) Do(ctx context.Context, s scenario.Step) error { return w.injector.do(ctx, s) }

// Heal ends every fault that is still in force.
func (w *World) Heal(ctx context.Context) error { return w.injector.heal(ctx) }

// Trace turns the recording of the traced node's disk operations on or off.
func (w *World) Trace(ctx context.Context, on bool) error {
	return each(w.topology.named(w.spec.Trace), func(n *node) error {
		n.lifecycle.Lock()
		defer n.lifecycle.Unlock()
		n.tracing = on
		return n.supervisor.Trace(ctx, on)
	})
}
