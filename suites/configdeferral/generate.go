package configdeferral

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/aftershock/aftershock/harness"
)

// generator draws a scenario, keeping track of just enough to make each step a sensible one.
type generator struct {
	rand  *rand.Rand
	steps []harness.Step
	// apps are those in the desired config.
	apps   []string
	serial int
	// blocked counts the faults in force that stop polls, during which none is waited for.
	blocked int
	// lasting names the faults in force, so that none is nested in itself.
	lasting []string
}

// generate alternates work with faults. Each run draws on a random subset of both, so that rare
// combinations come up.
func generate(r *rand.Rand) []harness.Step {
	g := &generator{rand: r}
	edits := subset(r, 2, []func(){g.deploy, g.upgrade, g.delete, g.updateOS})
	var instant []func()
	inner := func() {
		for range 1 + r.IntN(3) {
			pick(r, pick(r, edits, instant)...)()
			g.maybeWait()
		}
	}
	instant = subset(r, 2, g.instantFaults())
	lasting := subset(r, 2, g.lastingFaults())

	g.deploy()
	g.add(AwaitBackup{})
	for rounds := 0; rounds < 2 || len(g.steps) < 15; rounds++ {
		pick(r, edits...)()
		g.maybeWait()
		switch outer := pick(r, lasting...); r.IntN(4) {
		case 0:
			pick(r, instant...)()
		case 1:
			outer(func() { pick(r, lasting...)(inner) })
		default:
			outer(inner)
		}
		g.maybeWait()
	}
	return g.steps
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func subset[T any](r *rand.Rand, atLeast int, from []T) []T {
	r.Shuffle(len(from), func(i, j int) { from[i], from[j] = from[j], from[i] })
	return from[:atLeast+r.IntN(len(from)-atLeast+1)]
}

func (g *generator) add(steps ...harness.Step) { g.steps = append(g.steps, steps...) }

func (g *generator) next() int {
	g.serial++
	return g.serial
}

func (g *generator) maybeWait() {
	if g.blocked == 0 && g.rand.IntN(3) > 0 {
		g.add(AwaitPolls{Count: pick(g.rand, 1, 1, 2, 6)})
	}
}

func (g *generator) deploy() {
	name := fmt.Sprintf("app%d", g.next())
	g.apps = append(g.apps, name)
	g.add(DeployApp{Name: name, Volumes: pick(g.rand, 0, 1, 1, 2)})
}

func (g *generator) upgrade() {
	if len(g.apps) == 0 {
		g.deploy()
		return
	}
	g.add(UpgradeApp{Name: pick(g.rand, g.apps...), Version: strconv.Itoa(1 + g.next())})
}

func (g *generator) delete() {
	if len(g.apps) == 0 {
		g.deploy()
		return
	}
	i := g.rand.IntN(len(g.apps))
	g.add(DeleteApp{Name: g.apps[i]})
	g.apps = slices.Delete(g.apps, i, i+1)
}

func (g *generator) updateOS() {
	g.add(UpdateOS{Version: fmt.Sprintf("16.%d.0-%s-amd64", g.next(), pick(g.rand, "kvm", "k"))})
}
