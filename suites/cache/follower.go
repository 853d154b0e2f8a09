package cache

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/suites/internal/follow"
)

// A follower records every version of one resource that the API server holds.
// It also says when it may have missed one.
type follower struct {
	world    harness.World
	resource string
	client   dynamic.ResourceInterface

	mu      sync.Mutex
	objects map[string]object // By key; nil until the first list.
	// version is that of the last change or list, and previous the one before.
	version, previous uint64
}

func (f *follower) run(ctx context.Context) error {
	follow.Follower{Source: f.client, Listed: f.replace, Changed: f.change}.Run(ctx)
	return nil
}

func (f *follower) change(u *unstructured.Unstructured, gone bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.note(reduce(f.resource, u), gone)
	f.previous, f.version = f.version, parseVersion(u.GetResourceVersion())
}

func (f *follower) replace(list *unstructured.UnstructuredList) {
	listed, version := reduceAll(f.resource, list), parseVersion(list.GetResourceVersion())
	f.mu.Lock()
	defer f.mu.Unlock()
	f.world.Record(clusterLane, gap{Resource: f.resource, After: f.version, UpTo: version})
	f.previous, f.version = version, version
	if f.objects == nil {
		f.objects = map[string]object{}
	}
	for _, name := range slices.Sorted(maps.Keys(f.objects)) {
		if old := f.objects[name]; !slices.ContainsFunc(listed, func(o object) bool { return o.UID == old.UID }) {
			old.Version = version
			f.note(old, true)
		}
	}
	for _, o := range listed {
		if f.objects[o.Name] != o {
			f.note(o, false)
		}
	}
}

func (f *follower) note(o object, deleted bool) {
	f.world.Record(clusterLane, truth{Resource: f.resource, Object: o, Deleted: deleted})
	if deleted {
		delete(f.objects, o.Name)
	} else {
		f.objects[o.Name] = o
	}
}

// latest returns the last version of an object that the follower saw.
func (f *follower) latest(name string) (object, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	o, found := f.objects[name]
	return o, found
}

// all returns the objects as the follower last saw them.
func (f *follower) all() []object {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Values(f.objects))
}

// versionFor returns the version that a read with this match asks for.
func (f *follower) versionFor(match string) uint64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return map[string]uint64{matchNotOlder: f.version, matchExact: f.previous}[match]
}

// current returns the objects that the API server holds now, and what keeps the follower from equalling them.
func (f *follower) current(ctx context.Context) (objects []object, lag string) {
	list, err := f.client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err.Error()
	}
	objects = reduceAll(f.resource, list)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.objects == nil {
		return objects, "has not listed yet"
	}
	return objects, difference(slices.Collect(maps.Values(f.objects)), objects)
}

func (f *follower) await(ctx context.Context) error {
	return f.world.Await(ctx, "the suite's own watch of "+f.resource+" to catch up", clusterWait, func(ctx context.Context) (string, bool) {
		_, lag := f.current(ctx)
		return lag, lag == ""
	})
}

func (d *driver) awaitTruth(ctx context.Context) error {
	for _, resource := range slices.Sorted(maps.Keys(d.followers)) {
		if err := d.followers[resource].await(ctx); err != nil {
			return err
		}
	}
	return nil
}

// difference describes one way in which a copy differs from what the API server holds, or is empty.
func difference(have, want []object) string {
	extra := map[string]object{}
	for _, o := range have {
		extra[o.Name] = o
	}
	for _, w := range want {
		switch h, ok := extra[w.Name]; {
		case !ok:
			return fmt.Sprintf("lacks %q, which the API server has at resourceVersion %d", w.Name, w.Version)
		case h != w:
			return fmt.Sprintf("has %q at resourceVersion %d, which differs from the API server's at %d", w.Name, h.Version, w.Version)
		}
		delete(extra, w.Name)
	}
	if len(extra) > 0 {
		return fmt.Sprintf("still has %q, which the API server has not", slices.Min(slices.Collect(maps.Keys(extra))))
	}
	return ""
}
