package consumers

import (
	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/suites/internal/draw"
)

func (g *generator) faults() []draw.Kind {
	cut := func() bool { return g.Under(step.Partition{}, step.StopAPIServer{}) }
	return []draw.Kind{
		{Weight: 8, Add: g.partition, Unless: cut},
		{Weight: 1, Add: func() { g.SlowLink(g.link()) }, Unless: g.Slowed},
		{Weight: 1, Add: func() { g.Add(step.Reset{Link: g.link()}) }, Unless: cut},
		{Weight: 3, Add: func() { g.HoldRequest(g.request()) }, Unless: g.stopped},
		{Weight: 3, Add: g.breakRequest, Unless: g.stopped},
		{Weight: 2, Add: func() { g.HoldEvent(step.EventMatch{Link: g.link()}, g.editHolder) }, Unless: g.stopped},
		{Weight: 1, Add: func() { g.Add(step.EndWatch{Link: g.link()}) }, Unless: cut},
		{Weight: 4, Add: g.restart},
		{Weight: 4, Add: g.armedRestart, Unless: g.stopped},
		{Weight: 2, Add: g.pause, Unless: func() bool { return g.Under(step.Pause{}) }},
		{Weight: 1, Add: g.armedPause, Unless: g.stopped},
		g.ControlPlane(1),
	}
}

// stopped reports whether an edit may lead to no request or event, so that a trap would catch nothing.
func (g *generator) stopped() bool {
	return g.Under(step.Partition{}, step.StopAPIServer{}, step.Pause{}, step.HoldRequest{}, step.HoldEvent{})
}

func (g *generator) link() string {
	return draw.Pick(g.Script, linkController, linkController, linkController, linkGateway)
}

// node returns one that is cut off if there is any, since faults that meet on one component are the ones that interact.
func (g *generator) node() string {
	for _, fault := range g.InForce() {
		if cut, ok := fault.(step.Partition); ok && cut.Link == linkGateway {
			return roleGateway
		} else if ok {
			return draw.Pick(g.Script, aliasLeader, roleController)
		}
	}
	return draw.Pick(g.Script, aliasLeader, aliasLeader, aliasLeader, roleController, aliasStandby, roleGateway)
}

// request returns a match for a request of the controller, and the edit that leads to it. It leaves the kind of object
// open, other than consumers and the lease: where a controller publishes is its own affair.
func (g *generator) request() (step.RequestMatch, func()) {
	m := draw.Pick(g.Script,
		step.RequestMatch{APIVerb: "write", Resource: consumerResource.Resource},
		step.RequestMatch{APIVerb: "write", Path: "/api/**"},
		step.RequestMatch{APIVerb: "write", Path: "/api/**"},
		step.RequestMatch{APIVerb: "write", Resource: leases},
		step.RequestMatch{APIVerb: "list"},
		step.RequestMatch{APIVerb: "get", Path: "/api/**"},
	)
	m.Link = linkController
	if m.Resource == consumerResource.Resource {
		return m, g.create
	}
	return m, g.editHolder
}

func (g *generator) breakRequest() {
	match, edit := g.request()
	g.BreakRequest(match, edit, 409, 429, 500, 503)
}

func (g *generator) partition() {
	p := g.Partition(g.link(), 0.4)
	if p.Link == linkController {
		p.Node = draw.Pick(g.Script, "", aliasLeader)
	}
	g.Inject(p, step.Heal{Link: p.Link})
}

func (g *generator) restart() {
	node := g.node()
	g.Add(g.fault(node, nil))
	if !g.Under(step.Pause{}) && g.Chance(0.75) {
		g.Add(step.AwaitReady{Node: node})
	}
}

// fault favours a crash: with no disk, a new boot differs from it only in how the connections end.
func (g *generator) fault(node string, at *step.Trigger) harness.Step {
	if g.Chance(0.4) {
		return step.Crash{Node: node, At: at}
	}
	return g.Restart(node, at)
}

func (g *generator) armedRestart() {
	match, edit := g.request()
	g.Arm(step.Trigger{Request: &match}, func(at *step.Trigger) harness.Step { return g.fault(aliasLeader, at) }, edit)
}

// pause is ended by role, since the leader may be another node by then.
func (g *generator) pause() {
	node, role := g.node(), roleController
	if node == roleGateway {
		role = roleGateway
	}
	g.Inject(step.Pause{Node: node}, step.Resume{Node: role})
}

// armedPause makes a request of the leader land late.
func (g *generator) armedPause() {
	match, edit := g.request()
	at := &step.Trigger{Name: g.TrapName(), Request: &match, When: g.When()}
	g.Inject(step.Pause{Node: aliasLeader, At: at}, step.Resume{Node: roleController})
	g.Spring(at.Name, edit)
	g.Add(step.Release{Name: at.Name})
}
