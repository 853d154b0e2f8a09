package cache

import (
	"fmt"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/step"
)

// A fault bites only if traffic meets it. So each is followed by some work that reaches its layer, drawn at random,
// and none is tied to another fault.

func (g *generator) cut(s step.Partition) {
	if g.inject(s, step.Heal{Link: link}) {
		g.partitioned = true
	}
}

func (g *generator) awaitOffline() {
	if g.partitioned && !g.mayBeDown && !g.pending(step.Resume{}) {
		g.add(AwaitOffline{})
	}
}

// reconnect ends the faults that would keep all traffic from the next one.
func (g *generator) reconnect() {
	before := len(g.cures)
	for i, cure := range slices.Backward(slices.Clone(g.cures)) {
		switch cure.(type) {
		case step.Resume, step.StartAPIServer:
			g.cure(i)
		case step.Heal:
			if g.partitioned {
				g.cure(i)
			}
		}
	}
	_, healed := g.steps[len(g.steps)-1].(step.Heal)
	if (healed || len(g.cures) < before) && !g.mayBeDown {
		g.add(AwaitOnline{})
	}
}

// openWatch sees to it that events flow.
func (g *generator) openWatch() {
	g.reconnect()
	if g.watchers == 0 {
		g.watch()
	}
}

// onDisk adds a fault of the disk, and work that makes the cache write.
func (g *generator) onDisk(fault func()) {
	g.reconnect()
	fault()
	if g.watchers == 0 {
		pick(g.Rand, g.list, g.list, g.patch)()
	} else {
		pick(g.Rand, g.list, g.list, g.list, g.patch, g.change)()
	}
}

// onRequest adds a fault of a request, and a request that it matches.
func (g *generator) onRequest(fault func(name string, match step.RequestMatch) harness.Step) {
	g.reconnect()
	match := step.RequestMatch{Link: link, Resource: g.resource, APIVerb: pick(g.Rand, "", "", "list")}
	g.add(fault(g.trap(), match))
	if match.APIVerb == "list" {
		g.list()
	} else {
		pick(g.Rand, g.get, g.list, g.patch)()
	}
}

func (g *generator) partition() {
	s := step.Partition{Link: link, Mode: pick(g.Rand, "refuse", "refuse", "refuse", "stall")}
	if s.Mode == "stall" && g.rarely() {
		s.Direction = pick(g.Rand, "to-server", "to-client")
	}
	g.cut(s)
	if !g.rarely() {
		g.awaitOffline()
	}
	g.read()
}

func (g *generator) slowLink() {
	g.inject(pick[harness.Step](g.Rand,
		step.Latency{Link: link, Delay: time.Duration(20+g.IntN(80)) * time.Millisecond, Jitter: 20 * time.Millisecond},
		step.Bandwidth{Link: link, KBPerSecond: 20 + g.IntN(80)},
	), step.Heal{Link: link})
}

func (g *generator) reset() {
	g.reconnect()
	g.add(step.Reset{Link: link})
}

func (g *generator) endWatch() {
	g.openWatch()
	g.add(step.EndWatch{Link: link})
}

func (g *generator) pause() { g.inject(step.Pause{Node: role}, step.Resume{Node: role}) }

func (g *generator) fillDisk() {
	g.onDisk(func() { g.inject(step.FillDisk{Node: role}, step.FreeDisk{Node: role}) })
}

// trap names a fault that waits for an operation, and plans its release.
func (g *generator) trap() string {
	g.traps++
	name := fmt.Sprintf("trap-%d", g.traps)
	g.cures = append(g.cures, step.Release{Name: name})
	return name
}

func (g *generator) when() string { return pick(g.Rand, "before", "after") }

// diskOp counts further among all operations than among those of one kind, of which a write makes few.
func (g *generator) diskOp() step.DiskMatch {
	if g.IntN(2) == 0 {
		return step.DiskMatch{Nth: 1 + g.IntN(pick(g.Rand, 3, 3, 10))}
	}
	return step.DiskMatch{Op: pick(g.Rand, "create", "write", "rename"), Nth: pick(g.Rand, 1, 1, 2)}
}

func (g *generator) holdRequest() {
	g.onRequest(func(name string, match step.RequestMatch) harness.Step {
		return step.HoldRequest{Name: name, RequestMatch: match, When: g.when()}
	})
}

func (g *generator) failRequest() {
	g.onRequest(func(name string, match step.RequestMatch) harness.Step {
		return step.FailRequest{Name: name, RequestMatch: match, Status: pick(g.Rand, 429, 500, 503)}
	})
}

func (g *generator) dropReply() {
	g.onRequest(func(name string, match step.RequestMatch) harness.Step {
		return step.DropReply{Name: name, RequestMatch: match}
	})
}

func (g *generator) holdEvent() {
	g.openWatch()
	g.add(step.HoldEvent{Name: g.trap(), EventMatch: step.EventMatch{Link: link, Resource: g.resource}})
	g.change()
}

func (g *generator) holdDisk() {
	g.onDisk(func() { g.add(step.HoldDisk{Name: g.trap(), Node: role, DiskMatch: g.diskOp(), When: g.when()}) })
}

func (g *generator) failDisk() {
	g.onDisk(func() {
		g.add(step.FailDisk{Name: g.trap(), Node: role, DiskMatch: g.diskOp(), Error: pick(g.Rand, "EIO", "ENOSPC"), Times: pick(g.Rand, 1, 1, 3)})
	})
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
	if g.mayBeDown = g.pending(step.Release{}); !g.mayBeDown {
		g.add(step.AwaitReady{Node: role})
	}
	g.awaitOffline()
}

func (g *generator) armedRestart() {
	g.onDisk(func() {
		g.nodeFault(&step.Trigger{Name: g.trap(), Disk: new(g.diskOp()), When: g.when()})
		g.mayBeDown = true
	})
}

func (g *generator) controlPlane() {
	if g.IntN(2) == 0 && !slices.Contains(g.cures, harness.Step(step.StartAPIServer{})) {
		g.add(step.CompactEtcd{})
		return
	}
	g.inject(step.StopAPIServer{}, step.StartAPIServer{})
}
