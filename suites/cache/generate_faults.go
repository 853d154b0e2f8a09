package cache

import (
	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/suites/internal/draw"
)

// faults favours those that open a window for a race. Every observation is a partition besides.
func (g *generator) faults() []draw.Kind {
	unwatched := func() bool { return g.watchers == 0 }
	return []draw.Kind{
		{Weight: 4, Add: g.partition, Unless: g.cutOff},
		{Weight: 1, Add: func() { g.SlowLink(link) }, Unless: g.Slowed},
		{Weight: 1, Add: func() { g.Add(step.Reset{Link: link}) }, Unless: g.cutOff},
		{Weight: 6, Add: func() { g.HoldRequest(g.request()) }, Unless: g.stopped},
		{Weight: 2, Add: g.breakRequest, Unless: g.stopped},
		{Weight: 3, Add: g.holdEvent, Unless: func() bool { return g.stopped() || unwatched() || g.Under(step.HoldEvent{}) }},
		{Weight: 4, Add: g.endWatch, Unless: func() bool { return unwatched() || g.Under(step.StopAPIServer{}) }},
		{Weight: 4, Add: g.restart},
		{Weight: 3, Add: g.armedRestart, Unless: g.diskIdle},
		{Weight: 1, Add: func() { g.Inject(step.Pause{Node: role}, step.Resume{Node: role}) }, Unless: g.frozen},
		{Weight: 6, Add: func() { g.HoldDisk(role, g.write) }, Unless: g.diskIdle},
		{Weight: 6, Add: func() { g.FailDisk(role, g.write) }, Unless: g.diskIdle},
		{Weight: 1, Add: func() { g.FillDisk(role, g.write) }, Unless: g.diskIdle},
		{Weight: 3, Add: g.tamper},
		g.ControlPlane(1),
	}
}

func (g *generator) cutOff() bool { return g.Under(step.Partition{}, step.StopAPIServer{}) }

// frozen reports whether the cache may not answer. A hold of its disk can catch it as it starts.
func (g *generator) frozen() bool { return g.Under(step.Pause{}, step.HoldDisk{}) }

// stopped reports whether no traffic would reach a fault of requests.
func (g *generator) stopped() bool { return g.cutOff() || g.Under(step.Pause{}) }

// diskIdle reports whether no write would reach a fault of the disk.
func (g *generator) diskIdle() bool {
	return g.stopped() || g.Under(step.HoldDisk{}, step.FillDisk{}, step.HoldEvent{})
}

// write makes the cache write. A list makes it write the most.
func (g *generator) write() {
	switch {
	case g.Chance(0.65):
		g.list()
	case g.watchers > 0 && g.Chance(0.5):
		g.change()
	default:
		g.patch()
	}
}

// request returns a match for a call, and the step that makes that call.
func (g *generator) request() (step.RequestMatch, func()) {
	verb := draw.Pick(g.Script, verbList, verbList, verbList, verbGet, verbPatch)
	calls := map[string]func(){verbList: g.list, verbGet: g.get, verbPatch: g.patch}
	return step.RequestMatch{Link: link, Resource: g.resource, APIVerb: verb}, calls[verb]
}

func (g *generator) breakRequest() {
	match, call := g.request()
	g.BreakRequest(match, call, 429, 500, 503)
}

func (g *generator) holdEvent() {
	g.HoldEvent(step.EventMatch{Link: link, Resource: g.resource}, g.change)
}

// endWatch is followed by a change, for a gap in a watch matters only if something happens in it.
func (g *generator) endWatch() {
	g.Add(step.EndWatch{Link: link})
	g.change()
}

func (g *generator) partition() {
	g.Inject(g.Partition(link, 0.15), step.Heal{Link: link})
	if !g.Rarely() {
		g.awaitOffline()
	}
}

func (g *generator) awaitOffline() {
	if g.cutOff() && !g.frozen() {
		g.Add(AwaitOffline{})
	}
}

func (g *generator) tamper() {
	g.Add(draw.Pick[harness.Step](g.Script,
		step.RemoveFiles{Node: role, Path: draw.Pick(g.Script, "*", "**/"+g.liveName())},
		step.TruncateFiles{Node: role, Path: "**/" + draw.Pick(g.Script, "*", g.liveName(), g.liveName()), Size: g.IntN(2) * 40},
	))
}

func (g *generator) restart() {
	g.Add(g.Restart(role, nil))
	g.awaitStart()
}

func (g *generator) armedRestart() {
	g.Arm(step.Trigger{Disk: new(g.DiskOp())}, func(at *step.Trigger) harness.Step { return g.Restart(role, at) }, g.write)
	g.awaitStart()
}

func (g *generator) awaitStart() {
	if !g.frozen() {
		g.Add(step.AwaitReady{Node: role})
	}
	g.awaitOffline()
}
