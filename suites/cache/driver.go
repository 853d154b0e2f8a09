package cache

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

const (
	// clusterLane is the lane of what is seen on the API server itself. Each client has a lane of its own name.
	clusterLane = harness.APIServer
	// clusterWait bounds each wait for the API server, which is not under test.
	clusterWait = 30 * time.Second
	// The contract of the role names two clients.
	defaultClient, secondClient = "kubelet", "kube-proxy"
)

type driver struct {
	config
	world  harness.World
	admin  dynamic.Interface
	server readiness
	turn   chan struct{} // Full while an offline read is under way.
	// These belong to the goroutine that runs the steps.
	followers  map[string]*follower
	namespaces []string // Those that it has made.
	informers  []*informer
	tokens     []tokenRequest // What the audit asks for again.
	lastQuiet  time.Duration
	stuck      bool // The last wait for the cache to be online ran out.

	calls atomic.Int64 // Calls through the cache that have not returned.
	news  atomic.Int64 // Counts the deliveries that the client had not had before.

	mu           sync.Mutex
	asked        []scope                   // What the audit lists.
	delivered    map[scope]map[object]bool // By view.
	createdNodes []string
}

func open(_ context.Context, world harness.World) (harness.Driver, error) {
	d := &driver{world: world, followers: map[string]*follower{}, turn: make(chan struct{}, 1), delivered: map[scope]map[object]bool{}}
	var err error
	if d.config, _, err = readConfig(world.Setting); err != nil {
		return nil, err
	}
	cluster := rest.CopyConfig(world.Cluster())
	cluster.QPS = -1
	if d.admin, err = dynamic.NewForConfig(cluster); err != nil {
		return nil, fmt.Errorf("connecting to the cluster: %w", err)
	}
	if d.server, err = newReadiness(cluster); err != nil {
		return nil, fmt.Errorf("connecting to the cluster: %w", err)
	}
	world.Record(clusterLane, edition{})
	for _, resource := range basicResources {
		d.follow(resource)
	}
	world.Go(d.renewLeases)
	return d, nil
}

// Begin waits until the API server is being followed and the cache is online.
func (d *driver) Begin(ctx context.Context) error {
	if err := d.grant(ctx); err != nil {
		return fmt.Errorf("giving the clients their permissions: %w", err)
	}
	if err := d.awaitTruth(ctx); err != nil {
		return err
	}
	return d.awaitOnline(ctx, AwaitOnline{})
}

func (d *driver) node() harness.Node { return d.world.Nodes(role)[0] }

// use has the audit list a step's collection and, if the step listed it, its scope.
func (d *driver) use(s scope, listed bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.asked = including(d.asked, s.collection())
	if listed {
		d.asked = including(d.asked, s)
	}
}

func including[T comparable](all []T, one T) []T {
	if slices.Contains(all, one) {
		return all
	}
	return append(all, one)
}

func (d *driver) noteDelivery(s scope, objects ...object) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s = s.view()
	if d.delivered[s] == nil {
		d.delivered[s] = map[object]bool{}
	}
	for _, o := range objects {
		if !d.delivered[s][o] {
			d.delivered[s][o] = true
			d.news.Add(1)
		}
	}
}

func (d *driver) recordReply(r reply) {
	d.world.Record(r.Scope.Client, r)
	d.noteDelivery(r.Scope, r.Objects...)
}

// cutsOff reports whether a fault keeps the cache from the API server.
func cutsOff(fault history.Span) bool { return harness.Has(fault, step.Cuts) }

// holdsUp reports whether a fault can keep the cache from finishing its work until a later step ends it. A stale view
// cannot: its answers are whole, though old.
func holdsUp(fault history.Span) bool {
	return harness.Has(fault, step.Holds|step.Freezes) && !harness.Has(fault, step.ServesPast)
}

func (d *driver) inForce(is func(history.Span) bool) bool {
	return slices.ContainsFunc(d.world.InForce(), is)
}
