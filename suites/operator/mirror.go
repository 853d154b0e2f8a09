package operator

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/suites/internal/follow"
)

// A mirror follows each resource that the workload or the operator writes. It learns of one
// only at the first write, and then replays it from the start of the run.
type mirror struct {
	world  harness.World
	client dynamic.Interface
	masks  masks
	// origin is the cluster's resource version before any node started.
	origin string

	mu        sync.Mutex
	resources map[schema.GroupResource]*followed
	// changes counts all that happens to compared objects, and news only what shows in a state.
	changes, news int
	// changed holds the time of the last news of each object.
	changed map[id]time.Duration
	// seen holds every object that has been made, changed or deleted.
	seen      map[id]bool
	lives     []life
	generated map[string]string
	secrets   map[id]map[string]*secretValue
	// edited is set once the workload has begun.
	edited bool
}

type followed struct {
	resource schema.GroupVersionResource
	objects  map[types.UID]*sighting
	// written holds the namespaces in which it has been written.
	written map[string]bool
	listed  bool
}

// A sighting is an object as it was last seen.
type sighting struct {
	*unstructured.Unstructured
	resource schema.GroupVersionResource
	// given is set for an object that was there before the run, and touched once it has been made or changed.
	given, touched, ended bool
}

func (s *sighting) id() id {
	return id{s.resource.GroupResource().String(), s.GetNamespace(), s.GetName()}
}

func (m *mirror) follow(resource schema.GroupVersionResource, namespace string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f := m.resources[resource.GroupResource()]
	if f == nil {
		f = &followed{resource: resource, objects: map[types.UID]*sighting{}, written: map[string]bool{}}
		m.resources[resource.GroupResource()] = f
		m.changes++
		m.world.Go(func(ctx context.Context) error {
			follow.Follower{
				Source: optional{m.client.Resource(resource)}, From: m.origin,
				Listed: func(list *unstructured.UnstructuredList) { m.replace(f, list) },
				Changed: func(o *unstructured.Unstructured, gone bool) {
					m.mu.Lock()
					defer m.mu.Unlock()
					m.see(f, o, gone)
				},
			}.Run(ctx)
			return nil
		})
	}
	f.written[namespace] = true
}

// An optional resource is empty while it is not served, or if it cannot be listed.
type optional struct{ follow.Source }

func (r optional) List(ctx context.Context, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	list, err := r.Source.List(ctx, options)
	if apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err) {
		list, err = &unstructured.UnstructuredList{}, nil
		list.SetResourceVersion(options.ResourceVersion)
	}
	return list, err
}

func (m *mirror) replace(f *followed, list *unstructured.UnstructuredList) {
	m.mu.Lock()
	defer m.mu.Unlock()
	present := map[types.UID]bool{}
	for i := range list.Items {
		present[list.Items[i].GetUID()] = true
	}
	for uid, s := range f.objects {
		if !present[uid] {
			m.see(f, s.Unstructured, true)
		}
	}
	for i := range list.Items {
		o := &list.Items[i]
		if !f.listed && !newer(o.GetResourceVersion(), m.origin) {
			f.objects[o.GetUID()] = &sighting{Unstructured: o, resource: f.resource, given: true}
		} else {
			m.see(f, o, false)
		}
	}
	f.listed = true
}

// newer compares resource versions, which are whole numbers.
func newer(a, b string) bool { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) > 0 }

func (m *mirror) see(f *followed, o *unstructured.Unstructured, gone bool) {
	s, known := f.objects[o.GetUID()]
	if !known {
		s = &sighting{resource: f.resource}
		f.objects[o.GetUID()] = s
	} else if !gone && s.GetResourceVersion() == o.GetResourceVersion() {
		return
	}
	before := s.Unstructured
	s.Unstructured, s.touched = o, true
	m.seen[s.id()] = true
	if gone {
		delete(f.objects, o.GetUID())
	}
	// The API server adds five characters, to no more than 58 of the generateName.
	if name, prefix := o.GetName(), o.GetGenerateName(); prefix != "" && len(name) == min(len(prefix), 58)+5 && strings.HasPrefix(prefix, name[:len(name)-5]) {
		m.generated[name] = prefix
	}
	if !f.recorded(s) {
		return
	}
	if s.id().Resource == "secrets" {
		m.noteSecret(s)
	}
	if !m.masks.hideObject(s.id()) {
		m.changes++
		if !known || gone || !maps.Equal(m.fields(s.id(), before), m.fields(s.id(), o)) {
			m.news++
			m.changed[s.id()] = m.world.Now()
		}
	}
	if !known {
		m.record(life{Object: s.id()})
	}
	if !s.ended && (gone || o.GetDeletionTimestamp() != nil) {
		s.ended = true
		m.record(life{Object: s.id(), Ended: true, Given: s.given})
	}
}

func (m *mirror) record(l life) {
	l.At = m.world.Record(laneCluster, l).At
	m.lives = append(m.lives, l)
}

func (m *mirror) fields(name id, o *unstructured.Unstructured) map[string]string {
	return m.masks.object((&speller{}).object(name, o)).Fields
}

// recorded leaves out what a control plane makes by itself.
func (f *followed) recorded(s *sighting) bool {
	switch o := s.id(); {
	case o.Resource == "configmaps" && o.Name == "kube-root-ca.crt", o.Resource == "serviceaccounts" && o.Name == "default":
		return false
	default:
		return f.concerns(o.Namespace)
	}
}

// concerns leaves out the cluster's own namespaces, kindest/node's for its volume provisioner among them, until the
// resource has been written there.
func (f *followed) concerns(namespace string) bool {
	return f.written[namespace] || !strings.HasPrefix(namespace, "kube-") && namespace != "local-path-storage"
}

// compared also leaves out what the target masks whole.
func (m *mirror) compared(f *followed, s *sighting) bool {
	return f.recorded(s) && !m.masks.hideObject(s.id())
}

func (m *mirror) changedSince(o id, since time.Duration) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.changed[o] > since
}

func (m *mirror) lastChanged() (last id) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for o, at := range m.changed {
		if at > m.changed[last] {
			last = o
		}
	}
	return last
}

func (m *mirror) counts() (changes, news int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.changes, m.news
}

// neverSaw reports whether an object that does not exist has not existed in this run, as far as the mirror can tell.
func (m *mirror) neverSaw(p place) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.resources[p.resource.GroupResource()] != nil && !m.seen[p.id()]
}

// touched returns the objects that were made or changed in this run, and the UIDs of all that exist.
func (m *mirror) touched() (objects []sighting, living map[string]id) {
	m.mu.Lock()
	defer m.mu.Unlock()
	living = map[string]id{}
	for _, f := range m.resources {
		for uid, s := range f.objects {
			living[string(uid)] = s.id()
			if s.touched && f.concerns(s.GetNamespace()) {
				objects = append(objects, *s)
			}
		}
	}
	return objects, living
}

// current returns an error unless the API server holds just what the watches have brought.
func (m *mirror) current(ctx context.Context) error {
	var lists errgroup.Group
	m.mu.Lock()
	for _, f := range m.resources {
		lists.Go(func() error {
			list, err := optional{m.client.Resource(f.resource)}.List(ctx, metav1.ListOptions{})
			if err == nil && !m.agrees(f, list) {
				return fmt.Errorf("the suite's watch of %s is behind", f.resource.GroupResource())
			}
			return err
		})
	}
	m.mu.Unlock()
	return lists.Wait()
}

func (m *mirror) agrees(f *followed, list *unstructured.UnstructuredList) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return f.listed && len(list.Items) == len(f.objects) && !slices.ContainsFunc(list.Items, func(o unstructured.Unstructured) bool {
		s := f.objects[o.GetUID()]
		return s == nil || s.GetResourceVersion() != o.GetResourceVersion() && m.compared(f, s)
	})
}

func (m *mirror) state(settle int) state {
	sp := &speller{living: map[string]id{}}
	for _, n := range m.world.Nodes(everyRole) {
		sp.nodes = append(sp.nodes, n.Name())
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	sp.generated = m.generated
	// Runs may follow different resources, so only what this run has made or changed is known by its UID.
	var recorded []*sighting
	for _, f := range m.resources {
		for uid, s := range f.objects {
			if s.touched && f.recorded(s) {
				recorded, sp.living[string(uid)] = append(recorded, s), s.id()
			}
		}
	}
	st := state{Settle: settle}
	for _, s := range recorded {
		o := sp.object(s.id(), s.Unstructured)
		o.Given, o.Overwritten = s.given, m.overwrites(s.id())
		st.Objects = append(st.Objects, o)
	}
	slices.SortFunc(st.Objects, func(a, b object) int { return strings.Compare(a.ID.String(), b.ID.String()) })
	for _, l := range m.lives {
		l.Object = sp.id(l.Object)
		st.Lives = append(st.Lives, l)
	}
	return st
}
