package operator

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/suites/internal/follow"
)

// maxUnread is how many bytes are recorded of a resource that no invariant reads yet.
const maxUnread = 1 << 20

// A journal records every version of the objects, for the invariants of this target and of a later one. It
// stands apart from the mirror, so that what an invariant reads has no bearing on what is compared.
type journal struct {
	world  harness.World
	client dynamic.Interface
	kinds  *kinds
	origin string

	mu        sync.Mutex
	resources map[string]*journaled
	// end is the last revision that belongs to the run. What follows only tests the recovery.
	end int64
	// marked is the revision of the last checkpoint.
	marked int64
}

type journaled struct {
	name string
	// revision is the last one recorded. It is 0 while no watch is open.
	revision int64
	// versions holds the resource version of each object.
	versions map[string]string
	// room is how many more bytes may be recorded.
	room int
}

func newJournal(w harness.World, client dynamic.Interface, k *kinds, origin string) *journal {
	j := &journal{world: w, client: client, kinds: k, origin: origin, resources: map[string]*journaled{}, end: math.MaxInt64}
	for _, invariant := range w.Invariants() {
		for _, resource := range invariant.Reads {
			j.follow(resource, math.MaxInt)
		}
	}
	return j
}

// follow replays a resource from the start of the run. Each break of its watch starts a new listing.
func (j *journal) follow(resource string, room int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.resources[resource] != nil {
		return
	}
	r := &journaled{name: resource, room: room}
	j.resources[resource] = r
	j.world.Go(func(ctx context.Context) error {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		follow.Follower{
			Source: &namedResource{journal: j, name: resource}, From: j.origin,
			Listed: func(list *unstructured.UnstructuredList) {
				if !j.list(r, list) {
					stop()
				}
			},
			Changed: func(o *unstructured.Unstructured, gone bool) {
				if !j.change(r, o, gone) {
					stop()
				}
			},
			Broke: func() {
				j.mu.Lock()
				defer j.mu.Unlock()
				r.revision = 0
			},
		}.Run(ctx)
		return nil
	})
}

// A namedResource is looked up at each list, since an operator may define it late.
type namedResource struct {
	follow.Source
	journal *journal
	name    string
}

func (r *namedResource) List(ctx context.Context, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	p, err := r.journal.kinds.locate(ctx, Ref{Kind: r.name}, "")
	if err != nil {
		return nil, err
	}
	r.Source = r.journal.client.Resource(p.resource)
	return r.Source.List(ctx, options)
}

func (j *journal) list(r *journaled, list *unstructured.UnstructuredList) bool {
	listing := history.Listing{Resource: r.name, Revision: revisionOf(list.GetResourceVersion())}
	size := 0
	for i := range list.Items {
		listing.Objects = append(listing.Objects, storable(r.name, &list.Items[i]))
		size += len(listing.Objects[i])
	}
	return j.record(r, listing, listing.Revision, size, func() { r.versions = versionsOf(list) })
}

func (j *journal) change(r *journaled, o *unstructured.Unstructured, gone bool) bool {
	c := history.Change{
		Resource: r.name, Name: nameOf(o), Revision: revisionOf(o.GetResourceVersion()), Gone: gone, Object: storable(r.name, o),
	}
	return j.record(r, c, c.Revision, len(c.Object), func() {
		if r.versions[c.Name] = o.GetResourceVersion(); gone {
			delete(r.versions, c.Name)
		}
	})
}

// record reports whether there was room. It calls note with the journal locked.
func (j *journal) record(r *journaled, record history.Record, revision int64, size int, note func()) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if r.room -= size; r.room < 0 || revision > j.end {
		r.room = -1
		return false
	}
	j.world.Record(laneObjects, record)
	r.revision = revision
	note()
	return true
}

// checkpoint returns once the journal has caught up with the cluster. It leaves out a resource that cannot be listed.
func (j *journal) checkpoint(ctx context.Context, within time.Duration) (history.Checkpoint, error) {
	j.mu.Lock()
	resources := slices.Collect(maps.Values(j.resources))
	j.mu.Unlock()
	var c history.Checkpoint
	for _, r := range resources {
		p, err := j.kinds.locate(ctx, Ref{Kind: r.name}, "")
		if err != nil {
			continue
		}
		list, err := j.client.Resource(p.resource).List(ctx, metav1.ListOptions{})
		if err != nil {
			continue
		}
		revision, versions, full := revisionOf(list.GetResourceVersion()), versionsOf(list), false
		if err := j.world.Await(ctx, "the suite's record of "+r.name, within, func(context.Context) (string, bool) {
			j.mu.Lock()
			defer j.mu.Unlock()
			full = r.room < 0
			return "it is behind", full || r.revision >= revision || r.revision > 0 && maps.Equal(r.versions, versions)
		}); err != nil {
			return c, err
		}
		if !full {
			c.Resources, c.Revision = append(c.Resources, r.name), min(cmp.Or(c.Revision, revision), revision)
		}
	}
	slices.Sort(c.Resources)
	return c, nil
}

// mark records a checkpoint.
func (j *journal) mark(ctx context.Context, within time.Duration, quiet bool) error {
	c, err := j.checkpoint(ctx, within)
	if err != nil || len(c.Resources) == 0 {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	c.Quiet, j.marked = quiet, c.Revision
	j.world.Record(laneObjects, c)
	return nil
}

// close makes the last checkpoint the end.
func (j *journal) close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.end = cmp.Or(j.marked, j.end)
}

// holds reports whether the target's own invariants would, were the system at rest now. One may read
// what is not compared, so a state that is as in the baselines does not yet show that.
func (j *journal) holds(ctx context.Context, within time.Duration) bool {
	if len(j.world.Invariants()) == 0 {
		return true
	}
	c, err := j.checkpoint(ctx, within)
	c.Quiet = true
	h := j.world.History()
	now := h.Add(j.world.Now(), laneObjects, c)
	return err == nil && !slices.ContainsFunc(j.world.Invariants(), func(invariant harness.Invariant) bool {
		return slices.ContainsFunc(invariant.Check(h).Violations, func(v harness.Violation) bool {
			return v.Proof[len(v.Proof)-1].At == now.At
		})
	})
}

// revisionOf is 0 for the version of an API that does not count.
func revisionOf(version string) int64 {
	revision, _ := strconv.ParseInt(version, 10, 64)
	return revision
}

func nameOf(o *unstructured.Unstructured) string {
	return strings.TrimPrefix(o.GetNamespace()+"/"+o.GetName(), "/")
}

func versionsOf(list *unstructured.UnstructuredList) map[string]string {
	versions := map[string]string{}
	for i := range list.Items {
		versions[nameOf(&list.Items[i])] = list.Items[i].GetResourceVersion()
	}
	return versions
}

// storable leaves out the copies that an object keeps of itself. Each value of a Secret becomes a
// number: two can still be compared, and an expression that looks into one fails to evaluate.
func storable(resource string, o *unstructured.Unstructured) json.RawMessage {
	o = o.DeepCopy()
	o.SetManagedFields(nil)
	for key := range o.GetAnnotations() {
		if strings.HasSuffix(key, "/last-applied-configuration") {
			unstructured.RemoveNestedField(o.Object, "metadata", "annotations", key)
		}
	}
	if data, ok := o.Object["data"].(map[string]any); ok && resource == "secrets" {
		for key, value := range data {
			if text, _ := value.(string); text != "" {
				data[key] = keyedHash(text)
			}
		}
	}
	text, _ := json.Marshal(o.Object) // What came from JSON always encodes.
	return text
}
