package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/aftershock/aftershock/harness/internal/cluster/etcd"
)

// objects is the metadata of some of a cluster's objects.
type objects map[ref]*metav1.ObjectMeta

// lists holds the last list of each resource.
type lists map[schema.GroupVersionResource]objects

// storedAs has the resources that etcd knows by another name.
var storedAs = map[string]string{
	"nodes": "minions", "replicationcontrollers": "controllers", "ingresses": "ingress",
	"services": "services/specs", "endpoints": "services/endpoints",
}

// bookkeeping is where the API server keeps what is no object.
var bookkeeping = []string{"health", "masterleases/", "peerserverleases/", "ranges/"}

// list returns every object in the cluster. Listing each resource would be much of the API server's work
// in a run, so one whose keys in etcd are as they were is not asked for again.
func (m *member) list(ctx context.Context) (objects, error) {
	custom, err := m.customResources(ctx)
	if err != nil {
		return nil, err
	}
	keys, err := m.cluster.EtcdKeys(ctx)
	if err != nil {
		return nil, fmt.Errorf("list etcd's keys: %w", err)
	}
	resources := slices.Concat(m.builtIn, custom)
	m.listed = m.listed.current(resources, keys)
	found := make([]objects, len(resources))
	var group errgroup.Group
	for i, resource := range resources {
		if found[i] = m.listed[resource]; found[i] != nil {
			continue
		}
		group.Go(func() (err error) {
			if found[i], err = m.listOne(ctx, resource); i >= len(m.builtIn) && apierrors.IsNotFound(err) {
				return nil
			}
			return err
		})
	}
	err = group.Wait()
	all := objects{}
	for i, resource := range resources {
		m.listed[resource] = found[i]
		maps.Copy(all, found[i])
	}
	return all, err
}

func (m *member) listOne(ctx context.Context, resource schema.GroupVersionResource) (objects, error) {
	// A limit, however high, has a cache that is not yet filled ask etcd and not make us wait.
	list, err := m.metadata.Resource(resource).List(ctx, metav1.ListOptions{Limit: 1 << 30})
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", resource.GroupResource(), err)
	}
	found := objects{}
	for _, item := range list.Items {
		found[ref{resource, item.Namespace, item.Name}] = &item.ObjectMeta
	}
	return found, nil
}

// current returns the lists of these resources that still hold. An object's resourceVersion is the revision
// of its key, and of no other. None holds if there is a new key that no resource accounts for.
func (l lists) current(resources []schema.GroupVersionResource, keys etcd.Keys) lists {
	holding, unlisted := lists{}, maps.Clone(keys)
	for _, resource := range resources {
		holding[resource] = l[resource]
		for _, object := range l[resource] {
			if keys[object.ResourceVersion] == "" {
				delete(holding, resource)
			}
			delete(unlisted, object.ResourceVersion)
		}
	}
	for _, key := range unlisted {
		accounted := slices.ContainsFunc(bookkeeping, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
		for _, r := range resources {
			if strings.HasPrefix(key, cmp.Or(storedAs[r.Resource], r.Resource)+"/") || strings.HasPrefix(key, r.Group+"/"+r.Resource+"/") {
				delete(holding, r)
				accounted = true
			}
		}
		if !accounted {
			return lists{}
		}
	}
	return holding
}
