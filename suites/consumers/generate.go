package consumers

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/step"
)

// A generator draws edits and faults independently. Its few names and keys make collisions common.
type generator struct {
	*rand.Rand
	steps []harness.Step
	// put holds each consumer's last spec.
	put []PutConsumer
	// cures holds the steps that end the faults in force.
	cures []harness.Step
	traps int
	// rare is the chance of each less usual argument, which differs from run to run.
	rare float64
}

func generate(r *rand.Rand) []harness.Step {
	g := &generator{Rand: r, rare: pick(r, 0, 0.1, 0.3)}
	kinds := []func(){
		g.partition, g.partition, g.slowLink, g.reset, g.restart, g.restart, g.pause, g.armedRestart,
		g.holdRequest, g.failRequest, g.dropReply, g.holdEvent, g.endWatch,
	}
	g.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
	kinds = kinds[:3+g.IntN(4)]
	// Restarting the API server takes longer than all the rest of a run.
	if g.IntN(4) == 0 {
		kinds = append(kinds, pick(r, g.outage, g.outage, g.compact))
	}

	g.create()
	g.add(Settle{})
	for length := 16 + g.IntN(16); len(g.steps) < length; {
		switch n := g.IntN(20); {
		case n < 5:
			g.create()
		case n < 7:
			g.change()
		case n < 9:
			c := pick(r, g.put...)
			g.add(DeleteConsumer{Name: c.Name, Namespace: c.Namespace})
		case n < 13:
			g.add(Settle{})
		case n < 17 && len(g.cures) < 3:
			traps := g.traps
			pick(r, kinds...)()
			if g.traps > traps {
				// A trap catches nothing unless the system is given work, and time for it.
				g.create()
				g.add(Settle{})
			}
		case len(g.cures) > 0:
			i := g.IntN(len(g.cures))
			g.add(g.cures[i])
			g.cures = slices.Delete(g.cures, i, i+1)
		}
	}
	return g.steps
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func (g *generator) add(s harness.Step) {
	if _, settles := s.(Settle); !settles || g.steps[len(g.steps)-1] != s {
		g.steps = append(g.steps, s)
	}
}

// inject adds a fault, unless one with the same cure is in force.
func (g *generator) inject(fault, cure harness.Step) {
	if !slices.Contains(g.cures, cure) {
		g.add(fault)
		g.cures = append(g.cures, cure)
	}
}

func (g *generator) rarely() bool { return g.Float64() < g.rare }

func (g *generator) word() string { return pick(g.Rand, "red", "green", "blue", "Red") }

func (g *generator) create() {
	s := PutConsumer{Name: pick(g.Rand, "ann", "bob", "cat", "dan", "eve"), Key: g.word()}
	if g.rarely() {
		s.Namespace = "other"
	}
	if g.rarely() {
		s.AccessKey, s.SnakeCase, s.Key = g.word(), g.IntN(2) == 0, pick(g.Rand, s.Key, "")
	}
	s.Invalid, s.Finalizer = g.rarely() && g.IntN(2) == 0, g.rarely()
	g.write(s)
}

// change alters one thing about a consumer.
func (g *generator) change() {
	s := pick(g.Rand, g.put...)
	switch {
	case g.rarely():
		s.AccessKey = g.word()
	case g.IntN(3) == 0:
		s.Rate++
	default:
		s.Key = g.word()
	}
	g.write(s)
}

func (g *generator) write(s PutConsumer) {
	g.put = append(slices.DeleteFunc(g.put, func(o PutConsumer) bool { return o.Name == s.Name && o.Namespace == s.Namespace }), s)
	g.add(s)
}

func (g *generator) link() string { return pick(g.Rand, linkController, linkController, linkGateway) }

func (g *generator) node() string {
	return pick(g.Rand, aliasLeader, aliasLeader, roleController, roleController, aliasStandby, roleGateway)
}

// trap names a fault that waits for an operation.
func (g *generator) trap() (string, step.Release) {
	g.traps++
	name := fmt.Sprint("trap-", g.traps)
	return name, step.Release{Name: name}
}

// request leaves the kind of object open, other than consumers and the lease:
// where a controller publishes is its own affair.
func (g *generator) request() step.RequestMatch {
	m := pick(g.Rand,
		step.RequestMatch{APIVerb: "write", Resource: "consumers"},
		step.RequestMatch{APIVerb: "write", Path: "/api/**"},
		step.RequestMatch{APIVerb: "write", Path: "/api/**"},
		step.RequestMatch{APIVerb: "write", Resource: leases},
		step.RequestMatch{APIVerb: "list"},
		step.RequestMatch{APIVerb: "get"},
	)
	m.Link, m.Nth = linkController, pick(g.Rand, 0, 0, 2)
	return m
}

func (g *generator) partition() {
	p := pick(g.Rand, step.Partition{}, step.Partition{Mode: "refuse"}, step.Partition{Direction: pick(g.Rand, "to-server", "to-client")})
	if p.Link = g.link(); p.Link == linkController {
		p.Node = pick(g.Rand, "", aliasLeader)
	}
	g.inject(p, step.Heal{Link: p.Link})
}

func (g *generator) slowLink() {
	link, delay := g.link(), time.Duration(20+g.IntN(200))*time.Millisecond
	g.inject(pick[harness.Step](g.Rand,
		step.Latency{Link: link, Delay: delay, Jitter: (delay / 2).Truncate(time.Millisecond)},
		step.Bandwidth{Link: link, KBPerSecond: 5 + g.IntN(50)},
	), step.Heal{Link: link})
}

func (g *generator) reset() { g.add(step.Reset{Link: g.link()}) }

func (g *generator) restart() {
	node := g.node()
	g.add(pick[harness.Step](g.Rand, step.Crash{Node: node}, step.Crash{Node: node}, step.Reboot{Node: node}, step.PowerCut{Node: node}))
	if g.IntN(2) == 0 && !slices.ContainsFunc(g.cures, func(s harness.Step) bool { return s.Verb() == step.Resume{}.Verb() }) {
		g.add(step.AwaitReady{Node: node})
	}
}

// pause is ended by role, since the leader may be another node by then.
func (g *generator) pause() {
	node, role := g.node(), roleController
	if node == roleGateway {
		role = roleGateway
	}
	g.inject(step.Pause{Node: node}, step.Resume{Node: role})
}

func (g *generator) when() string { return pick(g.Rand, "before", "after") }

func (g *generator) armedRestart() {
	name, release := g.trap()
	request := g.request()
	at := &step.Trigger{Name: name, Request: &request, When: g.when()}
	g.inject(pick[harness.Step](g.Rand, step.Crash{Node: aliasLeader, At: at}, step.PowerCut{Node: aliasLeader, At: at}), release)
}

func (g *generator) holdRequest() {
	name, release := g.trap()
	g.inject(step.HoldRequest{Name: name, RequestMatch: g.request(), When: g.when()}, release)
}

func (g *generator) failRequest() {
	name, release := g.trap()
	g.inject(step.FailRequest{Name: name, RequestMatch: g.request(), Status: pick(g.Rand, 409, 429, 500, 503), Times: 1 + g.IntN(3)}, release)
}

func (g *generator) dropReply() {
	name, release := g.trap()
	g.inject(step.DropReply{Name: name, RequestMatch: g.request()}, release)
}

func (g *generator) holdEvent() {
	name, release := g.trap()
	g.inject(step.HoldEvent{Name: name, EventMatch: step.EventMatch{Link: g.link(), Type: pick(g.Rand, "", "", "MODIFIED", "DELETED")}}, release)
}

func (g *generator) endWatch() { g.add(step.EndWatch{Link: g.link()}) }

func (g *generator) outage() { g.inject(step.StopAPIServer{}, step.StartAPIServer{}) }

// compact comes once at most.
func (g *generator) compact() {
	if s := (step.CompactEtcd{}); !slices.Contains(g.steps, harness.Step(s)) {
		g.add(s)
	}
}
