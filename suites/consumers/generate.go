package consumers

import (
	"math/rand/v2"
	"slices"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/suites/internal/draw"
)

// A generator keeps to a few names and keys, which makes collisions common.
type generator struct {
	*draw.Script
	// live holds the spec of each consumer that has not been deleted, the one with the oldest credentials first.
	live []PutConsumer
	// edits are the kinds that this run has.
	edits []draw.Kind
}

func generate(r *rand.Rand) []harness.Step {
	g := &generator{Script: draw.NewScript(r)}
	empty := func() bool { return len(g.live) == 0 }
	onAny := func(edit func(PutConsumer)) func() { return func() { edit(draw.Pick(g.Script, g.live...)) } }
	g.edits = append(g.Subset(2+g.IntN(2), []draw.Kind{
		{Weight: 3, Add: onAny(g.delete), Unless: empty},
		{Weight: 3, Add: onAny(g.rekey), Unless: empty},
		{Weight: 1, Add: onAny(g.refilter), Unless: empty},
	}), draw.Kind{Add: g.create})

	for range 2 + g.IntN(2) {
		g.create()
	}
	g.Add(Settle{})
	g.Play(draw.Plot{Faults: g.faults(), Work: g.work, Restart: g.restart, Dwell: g.dwell, Observe: func() { g.Await(Settle{}) }})
	return g.Steps()
}

// work makes an edit. With no wait after it, the controller may meet it together with the next edit or fault.
func (g *generator) work() {
	if g.Under(step.StopAPIServer{}) {
		return
	}
	g.edit()
	if len(g.InForce()) == 0 && g.Chance(0.5) {
		g.Add(Settle{})
	}
}

func (g *generator) edit() { g.One(g.edits) }

// editHolder changes what the gateway must serve, which an edit of a rejected consumer does not.
func (g *generator) editHolder() {
	i := slices.IndexFunc(g.live, func(c PutConsumer) bool { return !c.Invalid })
	if i < 0 {
		g.create()
		return
	}
	draw.Pick(g.Script, g.delete, g.rekey, g.refilter)(g.live[i])
}

// dwell at times outlasts a paused leader's lease, so that the standby takes over and has work to do.
func (g *generator) dwell() {
	faults := g.InForce()
	if pause, ok := faults[0].(step.Pause); ok && len(faults) == 1 && pause.Node == aliasLeader && g.Chance(0.4) {
		s := g.consumer()
		g.write(s)
		g.Add(AwaitVerdict{Name: s.Name, Namespace: s.Namespace})
	} else if g.Chance(0.4) {
		g.Await(Settle{})
	}
}

func (g *generator) word() string {
	if g.Rarely() {
		return "Red"
	}
	return draw.Pick(g.Script, "red", "green", "blue")
}

func (g *generator) create() { g.write(g.consumer()) }

func (g *generator) consumer() PutConsumer {
	s := PutConsumer{Name: draw.Pick(g.Script, "ann", "bob", "cat", "dan", "eve"), Key: g.word()}
	if g.Rarely() {
		s.Namespace = "other"
	}
	if g.Rarely() {
		s.AccessKey, s.SnakeCase, s.Key = g.word(), g.Chance(0.5), draw.Pick(g.Script, s.Key, "")
	}
	s.Invalid, s.Finalizer = g.Rarely() && g.Chance(0.5), g.Rarely()
	return s
}

func (g *generator) write(s PutConsumer) {
	if slices.Contains(g.live, s) { // It would change nothing.
		g.refilter(s)
	} else {
		g.put(s)
	}
}

// rekey gives a consumer another word for one of its plugins.
func (g *generator) rekey(s PutConsumer) {
	word := &s.Key
	if g.Rarely() {
		word = &s.AccessKey
	}
	for old := *word; *word == old; {
		*word = g.word()
	}
	g.put(s)
}

func (g *generator) refilter(s PutConsumer) {
	g.live[slices.Index(g.live, s)].Rate++
	s.Rate++
	g.Add(s)
}

func (g *generator) put(s PutConsumer) {
	g.forget(s)
	g.live = append(g.live, s)
	g.Add(s)
}

func (g *generator) delete(s PutConsumer) {
	g.forget(s)
	g.Add(DeleteConsumer{Name: s.Name, Namespace: s.Namespace})
}

func (g *generator) forget(s PutConsumer) {
	g.live = slices.DeleteFunc(g.live, func(o PutConsumer) bool { return o.Name == s.Name && o.Namespace == s.Namespace })
}
