package consumers

import (
	"cmp"
	"slices"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/draw"
	"github.com/aftershock/aftershock/harness/step"
)

// A generator keeps to a few names and keys, which makes collisions common.
type generator struct {
	*draw.Script
	// live holds the spec of each consumer that has not been deleted, the one with the oldest credentials first.
	live []PutConsumer
	// edits are the kinds that this run has.
	edits []draw.Kind
}

func generate(s *draw.Script) {
	g := &generator{Script: s}
	empty := func() bool { return len(g.live) == 0 }
	onAny := func(edit func(PutConsumer)) func() { return func() { edit(draw.Pick(g.Script, g.live...)) } }
	g.edits = append(g.Subset(3+g.IntN(2), []draw.Kind{
		{Weight: 3, Add: onAny(g.delete), Unless: empty},
		{Weight: 3, Add: onAny(g.rekey), Unless: empty},
		{Weight: 2, Add: onAny(g.replace), Unless: empty},
		{Weight: 1, Add: onAny(g.clear), Unless: empty},
		{Weight: 1, Add: onAny(g.refilter), Unless: empty},
		{Weight: 1, Add: onAny(g.remark), Unless: empty},
	}), draw.Kind{Add: g.create})

	if g.Rarely() {
		g.twins()
	}
	for range 2 + g.IntN(2) {
		g.create()
	}
	g.Add(Settle{})
	g.Play(draw.Plot{Work: g.work, Change: g.change, Dwell: g.dwell, Observe: g.observe})
}

// work makes an edit. With no wait after it, the controller may meet it together with the next edit or fault.
func (g *generator) work() {
	if g.Under(step.StopsAPIServer) {
		return
	}
	g.edit()
	if len(g.InForce()) == 0 && g.Chance(0.5) {
		g.Add(Settle{})
	}
}

func (g *generator) edit() { g.One(g.edits) }

// change mostly changes what the gateway must serve, which an edit of a rejected consumer does not.
func (g *generator) change() {
	i := slices.IndexFunc(g.live, func(c PutConsumer) bool { return !c.Invalid })
	if i < 0 || g.Chance(0.2) {
		g.create()
		return
	}
	draw.Pick(g.Script, g.delete, g.rekey, g.replace, g.refilter)(g.live[i])
}

func (g *generator) dwell() {
	if g.Chance(0.4) {
		g.Await(Settle{})
	}
}

// observe at times also starts the controller with nothing to read, and no edit after that to mend what it makes of it.
func (g *generator) observe() {
	if g.Await(Settle{}); g.Chance(0.12) {
		g.Inject(step.Partition{Link: linkController, Mode: "refuse"}, step.Heal{Link: linkController})
		g.Add(step.Crash{Node: roleController}, step.AwaitReady{Node: roleController})
		g.Cure()
		g.Add(Settle{})
	}
}

func (g *generator) word() string {
	if g.Rarely() {
		return "Red"
	}
	return draw.Pick(g.Script, "red", "green", "blue")
}

func (g *generator) create() { g.write(g.consumer()) }

// twins are of one age, and later edits can make rivals of them.
func (g *generator) twins() {
	names := draw.Pick(g.Script, [2]string{"red", "blue"}, [2]string{"blue", "green"})
	g.Add(CreateTwins{First: names[0], Second: names[1]})
	g.live = append(g.live, PutConsumer{Name: names[0], Key: names[0]}, PutConsumer{Name: names[1], Key: names[1]})
}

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

// replace deletes a consumer and makes it again with another key, as kubectl replace --force does.
func (g *generator) replace(s PutConsumer) {
	g.delete(s)
	g.rekey(s)
}

// clear deletes every consumer in the namespace of one.
func (g *generator) clear(s PutConsumer) {
	for _, other := range slices.Clone(g.live) {
		if other.Namespace == s.Namespace {
			g.delete(other)
		}
	}
}

func (g *generator) refilter(s PutConsumer) {
	g.live[slices.Index(g.live, s)].Rate++
	s.Rate++
	g.Add(s)
}

// remark posts an Event about a consumer, as any other controller may.
func (g *generator) remark(s PutConsumer) {
	namespace := cmp.Or(s.Namespace, defaultNamespace)
	g.Add(step.Apply{Object: harness.Object{
		"apiVersion": "v1", "kind": "Event", "reason": "Noticed",
		"metadata":       map[string]any{"name": s.Name + ".remark", "namespace": namespace},
		"involvedObject": map[string]any{"namespace": namespace, "name": s.Name},
	}})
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
