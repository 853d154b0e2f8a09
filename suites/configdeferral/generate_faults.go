package configdeferral

import (
	"fmt"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/suites/internal/draw"
)

// faults never damage the controller's files: they are the only record of what is wanted.
func (g *generator) faults() []draw.Kind {
	diskIdle := func() bool { return g.silenced() || g.Under(step.FillDisk{}) }
	return []draw.Kind{
		{Weight: 5, Add: func() { g.Inject(g.Partition(link, 0.4), step.Heal{Link: link}) }, Unless: func() bool { return g.Under(step.Partition{}) }},
		{Weight: 1, Add: func() { g.SlowLink(link) }, Unless: g.Slowed},
		{Weight: 1, Add: func() { g.Add(step.Reset{Link: link}) }, Unless: g.silenced},
		{Weight: 2, Add: func() { g.HoldRequest(g.request(), g.edit) }, Unless: g.silenced},
		{Weight: 2, Add: func() { g.BreakRequest(g.request(), g.edit, 404, 500, 503) }, Unless: g.silenced},
		{Weight: 3, Add: g.restart},
		{Weight: 4, Add: g.armedRestart, Unless: diskIdle},
		{Weight: 1, Add: g.restartController, Unless: g.controllerPaused},
		{Weight: 1, Add: g.pause, Unless: func() bool { return g.Under(step.Pause{}) }},
		{Weight: 2, Add: func() { g.HoldDisk(deviceRole, g.edit) }, Unless: diskIdle},
		{Weight: 3, Add: func() { g.FailDisk(deviceRole, g.edit) }, Unless: diskIdle},
		{Weight: 3, Add: func() { g.FillDisk(deviceRole, g.edit) }, Unless: diskIdle},
		{Weight: 4, Add: func() { g.Add(step.RemoveFiles{Node: deviceRole, Path: g.glob("", "", "*/", "**/")}) }},
		{Weight: 4, Add: func() { g.Add(step.TruncateFiles{Node: deviceRole, Path: g.glob("*/", "**/"), Size: g.IntN(3) * 20}) }},
		{Weight: 4, Add: g.age},
	}
}

// silenced reports whether a fault in force stops the polls.
func (g *generator) silenced() bool {
	return g.Under(step.Partition{}, step.Pause{}, step.HoldDisk{}, step.HoldRequest{})
}

func (g *generator) request() step.RequestMatch {
	return step.RequestMatch{Link: link, Nth: 1 + g.IntN(3)}
}

func (g *generator) pause() {
	node := draw.Pick(g.Script, deviceRole, controllerRole)
	g.Inject(step.Pause{Node: node}, step.Resume{Node: node})
}

func (g *generator) deviceRestart(at *step.Trigger) harness.Step {
	if g.Chance(0.25) {
		return step.Reboot{Node: deviceRole, At: at, Reason: "watchdog"}
	}
	return g.Restart(deviceRole, at)
}

func (g *generator) restart() {
	g.Add(g.deviceRestart(nil))
	if !g.Under(step.HoldDisk{}) && !g.Rarely() {
		g.Add(AwaitBoot{})
	}
}

func (g *generator) armedRestart() {
	at := step.Trigger{Disk: new(g.DiskOp())}
	if g.Chance(0.3) {
		at = step.Trigger{Request: new(g.request())}
	}
	g.Arm(at, g.deviceRestart, g.edit)
}

func (g *generator) restartController() {
	g.Add(g.Restart(controllerRole, nil), step.AwaitReady{Node: controllerRole})
}

func (g *generator) age() {
	g.Add(step.AgeFiles{Node: deviceRole, Path: "**", By: time.Duration(draw.Pick(g.Script, 2, 40, 400, 4000)) * 24 * time.Hour})
}

// glob knows nothing of the device's layout. At one of the depths, it matches any name or those on one side of a letter.
func (g *generator) glob(depths ...string) string {
	letter := 'a' + g.IntN(26)
	return draw.Pick(g.Script, depths...) + draw.Pick(g.Script, "*", fmt.Sprintf("[a-%c]*", letter), fmt.Sprintf("[%c-z]*", letter))
}
