package cache

import (
	"cmp"
	"time"

	"github.com/aftershock/aftershock/harness/draw"
	"github.com/aftershock/aftershock/harness/step"
)

// maxWatchers bounds the informers of a scenario, as each runs to its end.
const maxWatchers = 6

// A generator keeps to a few of the things that clients do, and draws them anew for each scenario.
type generator struct {
	*draw.Script
	// cast is the one of the casts that the next step is about.
	*cast
	casts []*cast
	// calls are the uses of the cache that this run has.
	calls []draw.Kind
	// agent and format are those of its usual client.
	agent, format string
	watchers      int
	// token is what this run asks for, if it starts a pod.
	token *RequestToken
}

func generate(s *draw.Script) {
	g := &generator{Script: s}
	g.agent = draw.Pick(g.Script, "", "", "kubelet/v1.34.1 (linux/arm64) kubernetes/93248f9", secondClient)
	g.format = draw.Pick(g.Script, "", asProtobuf)
	g.calls = g.Subset(3+g.IntN(2), []draw.Kind{
		{Weight: 4, Add: g.get}, {Weight: 4, Add: g.list}, {Weight: 3, Add: g.watch}, {Weight: 2, Add: g.patch},
		{Weight: 2, Add: g.changeThroughCache}, {Weight: 2, Add: g.dryRun}, {Weight: 2, Add: g.listByName},
	})
	for range draw.Pick(g.Script, 1, 1, 1, 2) {
		resource := draw.Pick(g.Script, nodes, nodes, nodes, configMaps, configMaps, configMaps, pods, pods, roles, roles,
			services, leases, gateways)
		if g.cast == nil || g.resource != resource {
			g.warmUp(g.drawCast(resource))
		}
	}
	if g.Chance(0.15) {
		g.token = &RequestToken{
			ServiceAccount: "app", Namespace: draw.Pick(g.Script, "", "edge"), Client: g.agent,
			// The odd ones are nearly over after a skip of time.
			Lifetime: draw.Pick(g.Script, 0, 13*time.Minute, 13*time.Hour),
		}
		g.Add(*g.token)
	}
	g.Add(Settle{})
	g.Play(draw.Plot{
		Work: g.work, Change: g.change, Store: g.write, Call: g.request, Name: g.liveName,
		After: g.after, Dwell: g.dwell, Observe: g.observe,
	})
	g.Add(AwaitOnline{})
	g.lastWrite()
}

// warmUp makes most of a cast's objects, and has a client read them.
func (g *generator) warmUp(c *cast) {
	g.cast, g.casts = c, append(g.casts, c)
	for range min(2+g.IntN(2), len(g.free)) {
		g.create("", false)
	}
	draw.Pick(g.Script, g.watch, g.watch, g.watch, g.watch, g.list, g.list, g.get)()
}

// work favours a change on the API server while a fault is in force, since that is what a cache can fall behind on.
func (g *generator) work() {
	if g.Chance(0.3) {
		g.cast = draw.Pick(g.Script, g.casts...)
	}
	changes := 0.4
	if len(g.InForce()) > 0 {
		changes = 0.65
	}
	if g.Chance(changes) && !g.Under(step.StopsAPIServer) {
		g.change()
	} else {
		g.One(g.calls)
	}
}

// write makes the cache write. A list makes it write the most.
func (g *generator) write() {
	switch {
	case g.token != nil && g.Chance(0.2):
		g.Add(*g.token)
	case g.Chance(0.65):
		g.list()
	case g.watchers > 0 && g.Chance(0.5):
		g.change()
	default:
		g.patch()
	}
}

// request returns a match for a call, and the step that makes that call.
func (g *generator) request() (step.RequestMatch, func()) {
	verb := draw.Pick(g.Script, verbList, verbList, verbList, verbGet, verbPatch)
	calls := map[string]func(){verbList: g.list, verbGet: g.get, verbPatch: g.patch}
	return step.RequestMatch{Link: link, Resource: g.resource, APIVerb: verb}, calls[verb]
}

// after waits for a cache that can answer to start, and to notice that it is cut off. A gap in a watch matters only if
// something happens in it.
func (g *generator) after(effects step.Effect, _ string) {
	if effects == step.EndsWatches && !g.Under(step.StopsAPIServer) {
		g.change()
	}
	if g.Under(step.Freezes | step.HoldsDisk) {
		return
	}
	restarted := effects&step.Restarts != 0
	if restarted {
		g.Add(step.AwaitReady{Node: role})
	}
	if g.Under(step.Cuts) && (restarted || effects&step.Cuts != 0 && !g.Rarely()) {
		g.Add(AwaitOffline{})
	}
}

// dwell gives events and background writes the time to meet a hold.
func (g *generator) dwell() {
	if g.Under(step.HoldsDisk|step.HoldsRequests) && !g.Under(step.Cuts) {
		g.Await(Settle{})
	}
}

// observe does some work with no fault in the way. It then reads offline, where the cache has only itself to go by.
func (g *generator) observe() {
	g.Add(AwaitOnline{})
	if g.Chance(0.4) {
		g.change()
		g.One(g.calls)
	}
	if g.Chance(0.15) {
		return
	}
	g.lastWrite()
	g.Add(Settle{})
	g.Inject(step.Partition{Link: link, Mode: "refuse"}, step.Heal{Link: link})
	g.Add(AwaitOffline{})
	for _, q := range g.queries {
		g.listOf(q)
	}
	if g.Chance(0.35) {
		g.Restart(role)
	}
	draw.Pick(g.Script, g.get, g.get, g.list, g.listByName, g.watch, g.watch)()
	if g.Rarely() {
		g.One(g.calls)
	}
	if g.token != nil {
		g.Add(*g.token)
	}
	g.Cure()
	g.Add(AwaitOnline{})
}

// lastWrite gives the cache something hard to store. A cache mends itself with each read online, so only what comes
// last shows offline.
func (g *generator) lastWrite() {
	switch g.IntN(5) {
	case 0:
		g.dryRun()
	case 1, 2:
		g.Trap(step.FailsDisk)
	default:
		// The reply that is held grows stale.
		if g.Trap(step.HoldsRequests); g.watchers > 0 {
			g.change()
		} else {
			g.patch()
		}
		g.dwell()
	}
	g.Cure()
}

// key returns the namespace and the name of an object, which now and then does not exist.
func (g *generator) key() (namespace, name string) {
	if len(g.live) == 0 || len(g.free) > 0 && g.Chance(0.3) {
		return splitKey(draw.Pick(g.Script, g.free...))
	}
	return g.liveKey()
}

func (g *generator) liveKey() (namespace, name string) {
	return splitKey(draw.Pick(g.Script, g.live...))
}

func (g *generator) liveName() string {
	_, name := g.liveKey()
	return name
}

func (g *generator) client() string {
	if g.Rarely() && g.Chance(0.6) {
		return draw.Pick(g.Script, defaultClient, secondClient, "kubelet/v1.35.0")
	}
	return g.agent
}

// rarely returns one of the values when a less usual argument is called for, and otherwise none.
func rarely[T any](g *generator, values ...T) (none T) {
	if g.Rarely() {
		return draw.Pick(g.Script, values...)
	}
	return none
}

func (g *generator) query() query { return draw.Pick(g.Script, g.queries...) }

// change is any change on the API server.
func (g *generator) change() { g.changeBy("") }

func (g *generator) changeThroughCache() { g.changeBy(cmp.Or(g.client(), defaultClient)) }

// changeBy leaves at least one object, but for a moment.
func (g *generator) changeBy(client string) {
	g.One([]draw.Kind{
		{Add: func() { g.update(client, false) }},
		{Add: func() { g.update(client, false) }},
		{Add: func() { g.create(client, false) }, Unless: func() bool { return len(g.free) == 0 }},
		{Add: func() { g.delete(client, false) }},
	})
}

func (g *generator) dryRun() {
	client := cmp.Or(g.client(), defaultClient)
	g.One([]draw.Kind{
		{Add: func() { g.Add(g.drawPatch(true)) }},
		{Add: func() { g.update(client, true) }},
		{Add: func() { g.create(client, true) }, Unless: func() bool { return len(g.free) == 0 }},
		{Add: func() { g.delete(client, true) }},
	})
}

// move takes an object from one list to the other, unless it is a dry run.
func (g *generator) move(from, to *[]string, dryRun bool) (namespace, name string) {
	if dryRun {
		return splitKey(draw.Pick(g.Script, *from...))
	}
	return splitKey(g.Move(from, to))
}

func (g *generator) create(client string, dryRun bool) {
	s := Create{Resource: g.resource, Labels: g.labels(), Fields: g.fields(true), Client: client, DryRun: dryRun}
	s.Namespace, s.Name = g.move(&g.free, &g.live, dryRun)
	s.Finalizer, s.Kilobytes = rarely(g, true, false), rarely(g, 0, 0, 0, 5, 140)
	g.Add(s)
}

func (g *generator) update(client string, dryRun bool) {
	s := Update{Resource: g.resource, Labels: g.labels(), Fields: g.fields(false), Client: client, DryRun: dryRun}
	s.Namespace, s.Name = g.liveKey()
	s.Times = rarely(g, 2, 3, 5)
	g.Add(s)
}

// delete leaves an object that has a finalizer as it is, unless by force. Its name is free all the same: a creation then
// fails, as a client's would.
func (g *generator) delete(client string, dryRun bool) {
	s := Delete{Resource: g.resource, Client: client, DryRun: dryRun}
	s.Namespace, s.Name = g.move(&g.live, &g.free, dryRun)
	s.Force = !dryRun && rarely(g, true)
	g.Add(s)
	if len(g.live) == 0 {
		draw.Pick(g.Script, g.list, g.get, func() {})()
		g.create("", false)
	}
}

func (g *generator) get() {
	s := Get{Resource: g.resource, Client: g.client(), Format: cmp.Or(rarely(g, "", "", asTable), g.query().format)}
	s.Namespace, s.Name = g.key()
	s.Version = rarely(g, matchAny, matchNotOlder)
	g.Add(s)
}

func (g *generator) patch() { g.Add(g.drawPatch(false)) }

func (g *generator) drawPatch(dryRun bool) Patch {
	s := Patch{Resource: g.resource, Labels: g.labels(), Client: g.client(), Format: g.query().format, DryRun: dryRun}
	s.Namespace, s.Name = g.liveKey()
	s.Status = resources[g.resource].status && g.Chance(0.4)
	return s
}

func (g *generator) list() { g.listOf(g.query()) }

func (g *generator) listOf(q query) {
	s := List{
		Resource: g.resource, Namespace: q.namespace, Selector: q.selector, FieldSelector: q.fieldSelector,
		Client: g.client(), Format: cmp.Or(rarely(g, "", "", asTable), q.format),
		Version: rarely(g, matchAny, matchNotOlder, matchExact), PageSize: rarely(g, 1, 1, 2, 500),
	}
	if s.PageSize > 0 && g.Chance(0.25) {
		s.Pages = 1
	}
	g.Add(s)
}

// listByName is how a kubelet reads a ConfigMap, whether or not it exists.
func (g *generator) listByName() {
	s := List{Resource: g.resource, Client: g.client(), Format: g.query().format, Version: rarely(g, matchAny)}
	s.Namespace, s.Name = g.key()
	g.Add(s)
}

func (g *generator) watch() {
	if g.watchers == maxWatchers || g.resource == leases { // A node's clients read and write Leases, and watch none.
		g.list()
		return
	}
	g.watchers++
	q := g.query()
	s := Watch{Resource: g.resource, Client: g.client(), Format: q.format, From: rarely(g, "", matchAny, "latest")}
	s.Streaming, s.Timeout = s.From == "" && g.Chance(0.5), rarely(g, time.Second, 3*time.Second)
	if g.Chance(0.2) {
		s.Namespace, s.Name = g.key()
	} else {
		s.Namespace, s.Selector, s.FieldSelector = q.namespace, q.selector, q.fieldSelector
	}
	g.Add(s)
}
