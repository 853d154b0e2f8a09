package cache

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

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
	// rare is the chance of each less usual argument, which differs from run to run.
	rare float64
}

func generate(r *rand.Rand) []harness.Step {
	g := &generator{Rand: r, resource: pick(r, resources...), names: []string{"a", "b", "c", "d"}, rare: pick(r, 0.05, 0.3)}
	faults := some(r, 2+r.IntN(4),
		g.partition, g.partition, g.partition, g.slowLink, g.reset, g.holdRequest, g.holdRequest, g.failRequest, g.dropReply,
		g.holdEvent, g.endWatch, g.restart, g.restart, g.armedRestart, g.pause,
		g.holdDisk, g.holdDisk, g.holdDisk, g.failDisk, g.fillDisk, g.tamper, g.controlPlane)
	work := append(some(r, 3+r.IntN(3), g.create, g.update, g.delete, g.get, g.patch, g.list, g.watch), g.update, g.list, g.settle)

	for range 2 + r.IntN(2) {
		g.create()
	}
	pick(r, g.watch, g.watch, g.watch, g.list)()
	g.settle()
	for length := 15 + r.IntN(14); len(g.steps) < length; {
		pick(r, faults...)()
		for range 1 + r.IntN(4) {
			pick(r, work...)()
		}
		for len(g.cures) > 0 && (len(g.cures) > 2 || r.IntN(3) > 0) {
			i := r.IntN(len(g.cures))
			g.add(g.cures[i])
			g.cures = slices.Delete(g.cures, i, i+1)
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
	if g.watchers++; g.watchers > 4 {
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

func (g *generator) partition() {
	s := step.Partition{Link: link, Mode: pick(g.Rand, "refuse", "refuse", "stall")}
	if s.Mode == "stall" && g.rarely() {
		s.Direction = pick(g.Rand, "to-server", "to-client")
	}
	if g.inject(s, step.Heal{Link: link}) && !g.rarely() && !slices.Contains(g.cures, harness.Step(step.Resume{Node: role})) {
		g.add(AwaitOffline{})
	}
}

func (g *generator) slowLink() {
	g.inject(pick[harness.Step](g.Rand,
		step.Latency{Link: link, Delay: time.Duration(20+g.IntN(80)) * time.Millisecond, Jitter: 20 * time.Millisecond},
		step.Bandwidth{Link: link, KBPerSecond: 20 + g.IntN(80)},
	), step.Heal{Link: link})
}

func (g *generator) reset()    { g.add(step.Reset{Link: link}) }
func (g *generator) endWatch() { g.add(step.EndWatch{Link: link}) }
func (g *generator) pause()    { g.inject(step.Pause{Node: role}, step.Resume{Node: role}) }
func (g *generator) fillDisk() { g.inject(step.FillDisk{Node: role}, step.FreeDisk{Node: role}) }

// trap names a fault that waits for an operation, and plans its release.
func (g *generator) trap() string {
	g.traps++
	name := fmt.Sprintf("trap-%d", g.traps)
	g.cures = append(g.cures, step.Release{Name: name})
	return name
}

func (g *generator) when() string { return pick(g.Rand, "before", "after") }

func (g *generator) request() step.RequestMatch {
	return step.RequestMatch{Link: link, Resource: g.resource, APIVerb: pick(g.Rand, "", "", "list")}
}

func (g *generator) diskOp() step.DiskMatch {
	return step.DiskMatch{Op: pick(g.Rand, "", "", "create", "write", "rename"), Nth: 1 + g.IntN(3)}
}

func (g *generator) holdRequest() {
	g.add(step.HoldRequest{Name: g.trap(), RequestMatch: g.request(), When: g.when()})
}

func (g *generator) failRequest() {
	g.add(step.FailRequest{Name: g.trap(), RequestMatch: g.request(), Status: pick(g.Rand, 429, 500, 503)})
}

func (g *generator) dropReply() { g.add(step.DropReply{Name: g.trap(), RequestMatch: g.request()}) }

// holdEvent sometimes ends with the watch, and so loses what it held.
func (g *generator) holdEvent() {
	g.add(step.HoldEvent{Name: g.trap(), EventMatch: step.EventMatch{Link: link, Resource: g.resource}})
	if g.IntN(2) == 0 {
		g.cures = append(g.cures, step.EndWatch{Link: link})
	}
}

func (g *generator) holdDisk() {
	g.add(step.HoldDisk{Name: g.trap(), Node: role, DiskMatch: g.diskOp(), When: g.when()})
}

func (g *generator) failDisk() {
	g.add(step.FailDisk{Name: g.trap(), Node: role, DiskMatch: g.diskOp(), Error: pick(g.Rand, "EIO", "ENOSPC"), Times: pick(g.Rand, 1, 1, 3)})
}

func (g *generator) tamper() {
	g.add(pick[harness.Step](g.Rand,
		step.RemoveFiles{Node: role, Path: "*"},
		step.RemoveFiles{Node: role, Path: "**/" + g.name()},
		step.TruncateFiles{Node: role, Path: "**/" + g.name(), Size: g.IntN(2) * 40},
	))
}

func (g *generator) nodeFault(at *step.Trigger) {
	g.add(pick[harness.Step](g.Rand,
		step.Crash{Node: role, At: at},
		step.Reboot{Node: role, At: at},
		step.PowerCut{Node: role, At: at, Keep: "nothing"},
		step.PowerCut{Node: role, At: at, Keep: pick(g.Rand, "names", "torn")},
	))
}

func (g *generator) restart() {
	g.nodeFault(nil)
	// A trap on the disk may catch the program as it starts.
	if !slices.ContainsFunc(g.cures, func(cure harness.Step) bool { return cure.Verb() == step.Release{}.Verb() }) {
		g.add(step.AwaitReady{Node: role})
	}
}

func (g *generator) armedRestart() {
	op := g.diskOp()
	op.Nth += g.IntN(6)
	g.nodeFault(&step.Trigger{Name: g.trap(), Disk: &op, When: g.when()})
}

func (g *generator) controlPlane() {
	if g.IntN(2) == 0 && !slices.Contains(g.cures, harness.Step(step.StartAPIServer{})) {
		g.add(step.CompactEtcd{})
		return
	}
	g.inject(step.StopAPIServer{}, step.StartAPIServer{})
}
