package cache

import (
	"math/rand/v2"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/suites/internal/draw"
)

// maxWatchers bounds the informers of a scenario, as each runs to its end.
const maxWatchers = 6

// A generator keeps to one resource and a few names, which makes it common for work and faults to meet on one object.
type generator struct {
	*draw.Script
	resource   string
	live, free []string
	// calls are the uses of the cache that this run has.
	calls    []draw.Kind
	watchers int
}

func generate(r *rand.Rand) []harness.Step {
	g := &generator{Script: draw.NewScript(r), free: []string{"a", "b", "c", "d"}}
	g.resource = draw.Pick(g.Script, resources...)
	g.calls = g.Subset(2+g.IntN(2), []draw.Kind{
		{Weight: 1, Add: g.get}, {Weight: 1, Add: g.list}, {Weight: 1, Add: g.watch}, {Weight: 1, Add: g.patch}, {Weight: 1, Add: g.dryRun},
	})
	for range 2 + g.IntN(2) {
		g.create()
	}
	if g.Chance(0.9) {
		g.watchers++
		g.Add(Watch{Resource: g.resource, Streaming: g.Chance(0.5)})
	} else {
		g.list()
	}
	g.Add(Settle{})
	g.Play(draw.Plot{Faults: g.faults(), Work: g.work, Restart: g.restart, Dwell: g.dwell, Observe: g.observe})
	return g.Steps()
}

// work favours a change on the API server while a fault is in force, since that is what a cache can fall behind on.
func (g *generator) work() {
	changes := 0.4
	if len(g.InForce()) > 0 {
		changes = 0.7
	}
	if g.Chance(changes) && !g.Under(step.StopAPIServer{}) {
		g.change()
	} else {
		g.One(g.calls)
	}
}

// dwell gives events and background writes the time to meet a hold.
func (g *generator) dwell() {
	if g.Under(step.HoldDisk{}, step.HoldRequest{}) && !g.cutOff() {
		g.Await(Settle{})
	}
}

// observe reads offline, where the cache has only itself to go by.
func (g *generator) observe() {
	g.Add(AwaitOnline{})
	if g.Chance(0.15) {
		return
	}
	g.Add(Settle{})
	g.Inject(step.Partition{Link: link, Mode: "refuse"}, step.Heal{Link: link})
	g.Add(AwaitOffline{}, List{Resource: g.resource})
	if g.Chance(0.2) {
		g.restart()
	}
	g.read()
	g.Cure()
	g.Add(AwaitOnline{})
}

func (g *generator) name() string {
	if len(g.free) > 0 && g.Rarely() && g.Chance(0.5) {
		return draw.Pick(g.Script, g.free...)
	}
	return g.liveName()
}

func (g *generator) liveName() string { return draw.Pick(g.Script, g.live...) }

func (g *generator) client() string {
	if g.Rarely() {
		return secondClient
	}
	return ""
}

// change is any change on the API server. It leaves at least one object.
func (g *generator) change() {
	g.One([]draw.Kind{
		{Add: g.update},
		{Add: g.create, Unless: func() bool { return len(g.free) == 0 }},
		{Add: g.delete, Unless: func() bool { return len(g.live) == 1 }},
	})
}

func (g *generator) create() { g.Add(Create{Resource: g.resource, Name: g.Move(&g.free, &g.live)}) }
func (g *generator) delete() { g.Add(Delete{Resource: g.resource, Name: g.Move(&g.live, &g.free)}) }

func (g *generator) update() {
	s := Update{Resource: g.resource, Name: g.liveName()}
	if g.Rarely() {
		s.Times = 2 + g.IntN(4)
	}
	g.Add(s)
}

// read is any use of the cache that works offline.
func (g *generator) read() { draw.Pick(g.Script, g.get, g.list, g.watch)() }

func (g *generator) get() { g.Add(Get{Resource: g.resource, Name: g.name(), Client: g.client()}) }
func (g *generator) patch() {
	g.Add(Patch{Resource: g.resource, Name: g.liveName(), Client: g.client()})
}

func (g *generator) dryRun() {
	g.Add(Patch{Resource: g.resource, Name: g.liveName(), Client: g.client(), DryRun: true})
}

func (g *generator) list() {
	s := List{Resource: g.resource, Client: g.client()}
	if g.Rarely() {
		s.PageSize = 1 + g.IntN(2)
	}
	g.Add(s)
}

func (g *generator) watch() {
	if g.watchers == maxWatchers {
		g.list()
		return
	}
	g.watchers++
	s := Watch{Resource: g.resource, Client: g.client(), Streaming: g.Chance(0.5)}
	if g.Rarely() {
		s.Name = g.name()
	}
	g.Add(s)
}
