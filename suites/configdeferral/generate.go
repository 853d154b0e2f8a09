package configdeferral

import (
	"fmt"
	"strconv"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/draw"
	"github.com/aftershock/aftershock/harness/step"
)

// A generator keeps to a few apps, so that a name comes back after its deletion and the config is often empty.
type generator struct {
	*draw.Script
	// apps are those in the desired config, and free the names that are not.
	apps, free []string
	// edits are the kinds that this run has.
	edits  []draw.Kind
	serial int
	// effect waits until the device has acted on the last edit, and for no longer. It is nil once that has happened.
	effect harness.Step
	// rewound is set once an edit may have been undone by a restore of the controller, so that apps may name too many.
	rewound bool
}

func generate(s *draw.Script) {
	g := &generator{Script: s}
	g.free = []string{"db", "web", "log"}[:1+g.IntN(3)]
	empty := func() bool { return len(g.apps) == 0 }
	g.edits = append(g.Subset(2+g.IntN(2), []draw.Kind{
		{Weight: 1, Add: g.upgrade, Unless: empty},
		{Weight: 2, Add: g.purge, Unless: empty},
		{Weight: 3, Add: g.delete, Unless: empty},
		{Weight: 3, Add: g.updateOS},
	}), draw.Kind{Add: g.deploy, Unless: func() bool { return len(g.free) == 0 }})

	g.deploy()
	g.Add(AwaitBackup{})
	g.Play(draw.Plot{Work: g.work, Change: g.edit, After: g.after, Dwell: g.awaitEffect, Observe: g.observe})
	// The audit does not boot the device. Damage excuses much of what follows it, so most of that is left until now.
	if empty() {
		g.deploy()
	}
	g.Add(Settle{})
	g.bootOffline(g.Chance(0.9))
	// With every app deleted, nothing may be left and nothing may be waited for.
	if !empty() && g.Chance(0.5) {
		for g.Await(Settle{}); !empty(); {
			g.delete()
		}
	}
}

// work makes an edit. Edits with no wait between them may reach the device as one.
func (g *generator) work() {
	if g.Under(step.Freezes, controllerRole) {
		return
	}
	if len(g.apps) > 0 && len(g.InForce()) == 0 && !g.rewound && g.Rarely() {
		g.kill()
	}
	g.edit()
	if g.Chance(0.6) {
		g.awaitEffect()
	}
}

func (g *generator) edit() {
	if g.One(g.edits); g.Under(step.RewindsDisk) {
		g.rewound, g.effect = true, AwaitPolls{}
	}
}

// after waits for a node that has been restarted. No edit could be made without the controller.
func (g *generator) after(effects step.Effect, node string) {
	switch {
	case effects&step.Restarts == 0 || effects&step.Freezes != 0:
	case node == controllerRole:
		g.Add(step.AwaitReady{Node: node})
	case !g.Under(step.HoldsDisk) && !g.Rarely():
		g.Add(AwaitBoot{})
	}
}

func (g *generator) awaitEffect() {
	switch {
	case g.effect == nil || g.Under(step.Cuts|step.Freezes|step.Holds):
	case len(g.InForce()) > 0: // A fault may keep the edit from having any effect.
		g.Await(AwaitPolls{})
	default:
		g.Add(g.effect)
		g.effect = nil
	}
}

// observe looks at what the device runs and at what it has stored, in that order: a boot would mend the first.
func (g *generator) observe() {
	if g.Chance(0.75) {
		if g.Chance(0.5) {
			g.overtake()
		}
		g.Add(Settle{})
		g.effect = nil
	}
	if g.Chance(0.75) {
		g.bootOffline(g.Chance(0.2))
	}
}

// overtake lets a request land after later ones, which the protocol says must do no harm.
func (g *generator) overtake() {
	name := fmt.Sprint("late-", g.next())
	g.Inject(step.HoldRequest{Name: name, RequestMatch: step.RequestMatch{Link: link}}, step.Release{Name: name})
	g.Add(step.AwaitHit{Name: name}, AwaitPolls{})
	g.Cure()
}

// bootOffline shows what the device has stored, at times with an edit still under way. The edits that it misses while
// cut off come as one, in the first config of a boot.
func (g *generator) bootOffline(tamper bool) {
	if g.Chance(0.25) {
		g.edit()
	}
	g.awaitEffect()
	g.Inject(step.Partition{Link: link, Mode: "refuse"}, step.Heal{Link: link})
	if tamper {
		g.Tamper(deviceRole)
	}
	watchdog := step.Reboot{Node: deviceRole, Reason: "watchdog"}
	cut := step.PowerCut{Node: deviceRole, Keep: draw.Pick(g.Script, "nothing", "names", "torn")}
	g.Add(draw.Pick[harness.Step](g.Script, watchdog, watchdog, step.Reboot{Node: deviceRole}, cut), AwaitBoot{})
	missed := draw.Pick(g.Script, 0, 1, 2)
	for range missed {
		g.edit()
	}
	g.Cure()
	if g.effect = nil; missed > 0 {
		g.Add(Settle{})
	} else {
		g.Add(AwaitPolls{})
	}
}

func (g *generator) next() int {
	g.serial++
	return g.serial
}

func (g *generator) deploy() {
	name := g.Move(&g.free, &g.apps)
	app := DeployApp{Name: name, Volumes: draw.Pick(g.Script, 0, 1, 1, 1, 2)}
	if g.Rarely() {
		app.Version = strconv.Itoa(1 + g.next())
	}
	g.Add(app)
	g.effect = AwaitApp{Name: name, State: "running"}
}

func (g *generator) upgrade() {
	g.Add(UpgradeApp{Name: draw.Pick(g.Script, g.apps...), Version: strconv.Itoa(1 + g.next())})
	g.effect = AwaitPolls{}
}

func (g *generator) purge() {
	g.Add(PurgeApp{Name: draw.Pick(g.Script, g.apps...)})
	g.effect = AwaitPolls{}
}

func (g *generator) kill() {
	name := draw.Pick(g.Script, g.apps...)
	g.Add(AwaitApp{Name: name, State: "running"}, KillApp{Name: name}, AwaitPolls{Count: 2})
}

func (g *generator) delete() {
	g.Add(DeleteApp{Name: g.Move(&g.apps, &g.free)})
	g.effect = AwaitPolls{}
}

func (g *generator) updateOS() {
	g.Add(UpdateOS{Version: fmt.Sprintf("16.%d.0-%s-amd64", g.next(), draw.Pick(g.Script, "kvm", "k"))})
	g.effect = AwaitPolls{}
}
