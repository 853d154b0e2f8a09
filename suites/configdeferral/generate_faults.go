package configdeferral

import (
	"fmt"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/step"
)

// instantFaults are over, or armed, when their steps end. The controller's files are never
// damaged: they are the only record of what is wanted.
func (g *generator) instantFaults() []func() {
	return []func(){
		g.restartDevice,
		func() { g.add(g.restart(deviceRole, g.trigger())) },
		func() {
			if !slices.Contains(g.lasting, "pause controller") {
				g.add(g.restart(controllerRole, nil), step.AwaitReady{Node: controllerRole})
			}
		},
		func() { g.add(g.damage()) },
		func() {
			g.add(step.FailDisk{Node: deviceRole, DiskMatch: g.diskMatch(), Error: pick(g.rand, "EIO", "ENOSPC"), Times: 1 + g.rand.IntN(4)})
		},
		func() {
			g.add(pick[harness.Step](g.rand,
				step.Reset{Link: link},
				step.DropReply{RequestMatch: g.requestMatch()},
				step.FailRequest{RequestMatch: g.requestMatch(), Status: pick(g.rand, 404, 500, 503), Times: 1 + g.rand.IntN(4)}))
		},
	}
}

// lastingFaults each run some other steps between their start and their end.
func (g *generator) lastingFaults() []func(during func()) {
	partition := func(during func()) {
		cut := pick(g.rand, step.Partition{}, step.Partition{Mode: "refuse"}, step.Partition{Direction: pick(g.rand, "to-server", "to-client")})
		cut.Link = link
		g.bracket("link", true, cut, step.Heal{Link: link}, during)
	}
	return []func(func()){
		// Twice, for being cut off is a device's everyday trouble.
		partition,
		partition,
		func(during func()) {
			g.bracket("link", false, pick[harness.Step](g.rand,
				step.Latency{Link: link, Delay: 40 * time.Millisecond, Jitter: 30 * time.Millisecond},
				step.Bandwidth{Link: link, KBPerSecond: 20}), step.Heal{Link: link}, during)
		},
		func(during func()) {
			node := pick(g.rand, deviceRole, controllerRole)
			g.bracket("pause "+node, true, step.Pause{Node: node}, step.Resume{Node: node}, during)
		},
		func(during func()) {
			g.bracket("fill", false, step.FillDisk{Node: deviceRole}, step.FreeDisk{Node: deviceRole}, during)
		},
		func(during func()) {
			name := fmt.Sprintf("hold%d", g.next())
			g.bracket("hold", true, pick[harness.Step](g.rand,
				step.HoldDisk{Name: name, Node: deviceRole, DiskMatch: g.diskMatch(), When: g.when()},
				step.HoldRequest{Name: name, RequestMatch: g.requestMatch(), When: g.when()}), step.Release{Name: name}, during)
		},
	}
}

func (g *generator) bracket(name string, stopsPolls bool, begin, end harness.Step, during func()) {
	if slices.Contains(g.lasting, name) {
		during()
		return
	}
	blocked := g.blocked
	if stopsPolls {
		g.blocked++
	}
	g.lasting = append(g.lasting, name)
	g.add(begin)
	during()
	g.add(end)
	g.lasting, g.blocked = g.lasting[:len(g.lasting)-1], blocked
}

func (g *generator) restartDevice() {
	g.add(g.restart(deviceRole, nil))
	if !slices.Contains(g.lasting, "hold") && g.rand.IntN(4) > 0 {
		g.add(AwaitBoot{})
	}
}

func (g *generator) restart(node string, at *step.Trigger) harness.Step {
	return pick[harness.Step](g.rand,
		step.Crash{Node: node, At: at},
		step.Reboot{Node: node, At: at},
		step.Reboot{Node: node, At: at, Reason: "watchdog"},
		step.PowerCut{Node: node, At: at, Keep: pick(g.rand, "nothing", "names", "torn")})
}

func (g *generator) damage() harness.Step {
	return pick[harness.Step](g.rand,
		step.RemoveFiles{Node: deviceRole, Path: g.glob()},
		step.TruncateFiles{Node: deviceRole, Path: "**/" + g.name(), Size: g.rand.IntN(20)},
		step.AgeFiles{Node: deviceRole, Path: "**", By: time.Duration(pick(g.rand, 1, 30, 400)) * 24 * time.Hour})
}

// glob knows nothing of the device's layout: it draws a depth and a name.
func (g *generator) glob() string { return pick(g.rand, "", "*/", "**/") + g.name() }

// name matches any name, or those that start within a random range of letters.
func (g *generator) name() string {
	if g.rand.IntN(3) == 0 {
		return "*"
	}
	a, b := 'a'+g.rand.IntN(26), 'a'+g.rand.IntN(26)
	return fmt.Sprintf("[%c-%c]*", min(a, b), max(a, b))
}

func (g *generator) trigger() *step.Trigger {
	if g.rand.IntN(3) == 0 {
		return &step.Trigger{Request: new(g.requestMatch()), When: g.when()}
	}
	return &step.Trigger{Disk: new(g.diskMatch()), When: g.when()}
}

func (g *generator) diskMatch() step.DiskMatch {
	return step.DiskMatch{Op: pick(g.rand, "", "write", "fsync", "fsync-dir", "rename"), Nth: 1 + g.rand.IntN(3)}
}

func (g *generator) requestMatch() step.RequestMatch {
	return step.RequestMatch{Link: link, Nth: 1 + g.rand.IntN(3)}
}

func (g *generator) when() string { return pick(g.rand, "before", "after") }
