// Package cache is the suite for edge caches: proxies that keep Kubernetes objects on a node's disk and serve them
// while the API server is out of reach.
package cache

import (
	_ "embed"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/suites/internal/shipped"
)

const (
	role = "cache"
	link = "cache-apiserver"
	port = "api"
)

//go:embed reference.yaml
var reference []byte

// timings are for a cache of which nothing is known. Only settle makes a run longer when nothing is wrong.
var timings = map[string]time.Duration{
	"settle":   5 * time.Second,
	"answer":   15 * time.Second,
	"notice":   time.Minute,
	"request":  30 * time.Second,
	"sync":     15 * time.Second,
	"converge": time.Minute,
}

// Suite returns the suite's definition.
func Suite() *harness.Suite {
	return &harness.Suite{
		Name:  "cache",
		Doc:   "A proxy on an edge node that caches Kubernetes objects on disk and serves them while cut off.",
		Roles: []harness.Role{{Name: role, Ports: []string{port}, Faults: []string{"damage", "clock"}}},
		Links: []harness.Link{{Name: link, From: role, To: harness.APIServer}},
		Steps: []harness.StepKind{
			harness.Define("Creates an object, on the API server or through the cache.", (*driver).create),
			harness.Define("Changes an object, on the API server or through the cache.", (*driver).update),
			harness.Define("Deletes an object, on the API server or through the cache.", (*driver).delete),
			harness.Define("Gets an object through the cache.", (*driver).get),
			harness.Define("Lists a resource through the cache.", (*driver).list),
			harness.Define("Patches an object through the cache.", (*driver).patch),
			harness.Define("Starts an informer behind the cache, which runs to the end, and waits for it to sync if it can.", (*driver).watch),
			harness.Define("Asks the cache for a service account's token.", (*driver).requestToken),
			harness.Define("Waits until every informer equals the API server.", (*driver).awaitWatch),
			harness.Define("Gives the cache the target's settling time for its background writes.", (*driver).settle),
			harness.Define("Waits until the cache has noticed that it is cut off. The reads that follow count as offline.", (*driver).awaitOffline),
			harness.Define("Waits until the cache reaches the API server again.", (*driver).awaitOnline),
		},
		Invariants:  invariants,
		Reference:   reference,
		Timings:     timings,
		Fixtures:    shipped.Fixtures(),
		Targets:     shipped.Target("yurthub"),
		Open:        open,
		CheckTarget: checkTarget,
		Workload:    generate,
	}
}
