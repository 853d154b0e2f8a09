package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
)

var (
	namespaces  = schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}
	definitions = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
)

// ref names one object.
type ref struct {
	resource        schema.GroupVersionResource
	namespace, name string
}

func (r ref) String() string {
	return r.resource.GroupResource().String() + " " + strings.TrimPrefix(r.namespace+"/"+r.name, "/")
}

// member is a cluster in a pool, with what is needed to take it back to how it started.
type member struct {
	cluster  Cluster
	typed    kubernetes.Interface
	dynamic  dynamic.Interface
	metadata metadata.Interface
	mapper   meta.RESTMapper

	// builtIn lists the resources that the cluster started with, and baseline their objects.
	builtIn  []schema.GroupVersionResource
	baseline map[ref]*unstructured.Unstructured
	listed   lists
	// given holds what the present lease was furnished with, and kept the definitions that outlive a lease.
	given map[ref]bool
	kept  map[string]keptDefinition
	dirty bool
}

func newMember(ctx context.Context, cluster Cluster) (*member, error) {
	ctx, cancel := context.WithTimeout(ctx, faultTimeout)
	defer cancel()
	m := &member{cluster: cluster, kept: map[string]keptDefinition{}}
	if err := m.connect(); err != nil {
		return nil, err
	}
	return m, Await(ctx, "a list of the new cluster's objects", m.survey)
}

func (m *member) connect() error {
	config := rest.CopyConfig(m.cluster.Access().Admin)
	// Discovery takes no context.
	config.Timeout = attemptTimeout
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	if m.typed, err = kubernetes.NewForConfigAndClient(config, client); err != nil {
		return err
	}
	if m.dynamic, err = dynamic.NewForConfigAndClient(config, client); err != nil {
		return err
	}
	m.metadata, err = metadata.NewForConfigAndClient(config, client)
	return err
}

// survey records what the cluster has before any run.
func (m *member) survey(ctx context.Context) error {
	lists, err := m.typed.Discovery().ServerPreferredResources()
	if err != nil {
		return err
	}
	removable, err := discovery.GroupVersionResources(discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, lists))
	if err != nil {
		return err
	}
	m.builtIn, m.baseline = nil, map[ref]*unstructured.Unstructured{}
	var mu sync.Mutex
	var group errgroup.Group
	for resource := range removable {
		// The core group serves the same events.
		if resource.Group == "events.k8s.io" {
			continue
		}
		m.builtIn = append(m.builtIn, resource)
		group.Go(func() error {
			list, err := m.dynamic.Resource(resource).List(ctx, metav1.ListOptions{})
			if err != nil {
				return fmt.Errorf("list %s: %w", resource.GroupResource(), err)
			}
			mu.Lock()
			defer mu.Unlock()
			for _, item := range list.Items {
				m.baseline[ref{resource, item.GetNamespace(), item.GetName()}] = &item
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	// The API server makes these in the background, perhaps after it is ready.
	for _, name := range []string{"default", "kube-system", "kube-public", "kube-node-lease"} {
		if m.baseline[ref{namespaces, "", name}] == nil {
			return fmt.Errorf("there is no namespace %s", name)
		}
	}
	if m.baseline[ref{schema.GroupVersionResource{Version: "v1", Resource: "services"}, "default", "kubernetes"}] == nil {
		return errors.New("there is no service default/kubernetes")
	}
	return m.discover()
}

// discover reads afresh which kinds the cluster serves.
func (m *member) discover() error {
	groups, err := restmapper.GetAPIGroupResources(m.typed.Discovery())
	if err == nil {
		m.mapper = restmapper.NewDiscoveryRESTMapper(groups)
	}
	return err
}

// intercepts reports whether objects of this group can make the API server refuse requests for others.
func intercepts(group string) bool {
	return slices.Contains([]string{"admissionregistration.k8s.io", "apiregistration.k8s.io"}, group)
}
