package cache

import (
	"math/rand/v2"
	"slices"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/step"
)

// A generator draws work and faults independently. Its few names make it common for them to meet on one object.
type generator struct {
	*rand.Rand
	steps    []harness.Step
	resource string
	names    []string
	live     []string
	// cures holds the steps that end the faults in force.
	cures           []harness.Step
	traps, watchers int
	// partitioned tells a partition from a slow link, which has the same cure.
	partitioned bool
	// mayBeDown is set while a trap could catch the program as it starts, so that nothing may wait for it.
	mayBeDown bool
	// rare is the chance of each less usual argument, which differs from run to run.
	rare float64
}

func generate(r *rand.Rand) []harness.Step {
	g := &generator{Rand: r, resource: pick(r, resources...), names: []string{"a", "b", "c", "d"}, rare: pick(r, 0.05, 0.3)}
	faults := some(r, 2+r.IntN(4),
		g.partition, g.partition, g.partition, g.slowLink, g.reset, g.holdRequest, g.holdRequest, g.failRequest, g.dropReply,
		g.holdEvent, g.endWatch, g.restart, g.restart, g.armedRestart, g.pause,
		g.holdDisk, g.holdDisk, g.holdDisk, g.failDisk, g.fillDisk, g.tamper, g.controlPlane)
	work := append(some(r, 2+r.IntN(3), g.create, g.update, g.delete, g.get, g.patch, g.list, g.watch), g.change, g.change, g.settle)

	for range 2 + r.IntN(2) {
		g.create()
	}
	pick(r, g.watch, g.watch, g.watch, g.list)()
	g.settle()
	for length := 16 + r.IntN(14); len(g.steps) < length; {
		pick(r, faults...)()
		for range 1 + r.IntN(3) {
			pick(r, work...)()
		}
		for len(g.cures) > 0 && (len(g.cures) > 2 || r.IntN(3) > 0) {
			g.cure(r.IntN(len(g.cures)))
		}
		if len(g.cures) == 0 && r.IntN(2) == 0 {
			g.inspect()
		}
	}
	return g.steps
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func some(r *rand.Rand, n int, from ...func()) []func() {
	r.Shuffle(len(from), func(i, j int) { from[i], from[j] = from[j], from[i] })
	return from[:n]
}

func (g *generator) add(s harness.Step) { g.steps = append(g.steps, s) }

// inject adds a fault, unless one with the same cure is in force.
func (g *generator) inject(fault, cure harness.Step) bool {
	if slices.Contains(g.cures, cure) {
		return false
	}
	g.add(fault)
	g.cures = append(g.cures, cure)
	return true
}

// cure ends one of the faults in force.
func (g *generator) cure(i int) {
	g.add(g.cures[i])
	g.cures = slices.Delete(g.cures, i, i+1)
	g.partitioned = g.partitioned && g.pending(step.Heal{})
	g.mayBeDown = g.mayBeDown && g.pending(step.Release{})
}

// pending reports whether a fault is in force that this kind of step will end.
func (g *generator) pending(kind harness.Step) bool {
	return slices.ContainsFunc(g.cures, func(cure harness.Step) bool { return cure.Verb() == kind.Verb() })
}

func (g *generator) rarely() bool { return g.Float64() < g.rare }

func (g *generator) name() string {
	if len(g.live) == 0 || g.rarely() {
		return pick(g.Rand, g.names...)
	}
	return pick(g.Rand, g.live...)
}

func (g *generator) client() string {
	if g.rarely() {
		return "kube-proxy"
	}
	return ""
}

func (g *generator) create() {
	free := slices.DeleteFunc(slices.Clone(g.names), func(name string) bool { return slices.Contains(g.live, name) })
	if len(free) > 0 {
		name := pick(g.Rand, free...)
		g.live = append(g.live, name)
		g.add(Create{Resource: g.resource, Name: name})
	}
}

func (g *generator) delete() {
	name := g.name()
	g.live = slices.DeleteFunc(g.live, func(other string) bool { return other == name })
	g.add(Delete{Resource: g.resource, Name: name})
}

func (g *generator) update() { g.add(Update{Resource: g.resource, Name: g.name()}) }
func (g *generator) get()    { g.add(Get{Resource: g.resource, Name: g.name(), Client: g.client()}) }

func (g *generator) patch() {
	g.add(Patch{Resource: g.resource, Name: g.name(), Client: g.client(), DryRun: g.IntN(3) == 0})
}

func (g *generator) list() {
	s := List{Resource: g.resource, Client: g.client()}
	if g.rarely() {
		s.PageSize = 1 + g.IntN(2)
	}
	g.add(s)
}

func (g *generator) watch() {
	if g.watchers++; g.watchers > 6 {
		return
	}
	s := Watch{Resource: g.resource, Client: g.client(), Streaming: g.IntN(2) == 0}
	if g.rarely() {
		s.Name = g.name()
	}
	g.add(s)
}

func (g *generator) settle() {
	if g.steps[len(g.steps)-1] != (Settle{}) {
		g.add(Settle{})
	}
}

// read is any use of the cache that works offline.
func (g *generator) read() { pick(g.Rand, g.get, g.list, g.watch)() }

// change is any change on the API server.
func (g *generator) change() { pick(g.Rand, g.update, g.update, g.create, g.delete)() }

// inspect reads offline between faults, since later work would mend most damage before the audit could see it.
func (g *generator) inspect() {
	g.settle()
	g.cut(step.Partition{Link: link, Mode: "refuse"})
	g.awaitOffline()
	g.add(List{Resource: g.resource})
	g.read()
	if g.IntN(4) == 0 {
		g.restart()
		g.read()
	}
	g.cure(0)
}
