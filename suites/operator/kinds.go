package operator

import (
	"context"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/restmapper"
)

// rediscoverAfter spaces out the searches for a kind that is not served, which an operator may be about to define.
const rediscoverAfter = 500 * time.Millisecond

// kinds finds resources by the names that kubectl takes.
type kinds struct {
	discovery *discovery.DiscoveryClient

	mu     sync.Mutex
	mapper meta.RESTMapper
	read   time.Time
}

// A place is where one object is served.
type place struct {
	resource        schema.GroupVersionResource
	namespace, name string
}

func (p place) id() id { return id{p.resource.GroupResource().String(), p.namespace, p.name} }

func (p place) in(client dynamic.Interface) dynamic.ResourceInterface {
	return client.Resource(p.resource).Namespace(p.namespace)
}

func (k *kinds) discover(ctx context.Context) error {
	groups, err := restmapper.GetAPIGroupResourcesWithContext(ctx, k.discovery)
	if err == nil {
		k.mapper, k.read = restmapper.NewDiscoveryRESTMapper(groups), time.Now()
	}
	return err
}

// locate takes the preferred version unless it is given one.
func (k *kinds) locate(ctx context.Context, r Ref, version string) (place, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	partial := schema.ParseGroupResource(strings.ToLower(r.Kind)).WithVersion(version)
	kind, err := k.mapper.KindFor(partial)
	if meta.IsNoMatchError(err) && time.Since(k.read) > rediscoverAfter {
		if err = k.discover(ctx); err == nil {
			kind, err = k.mapper.KindFor(partial)
		}
	}
	if err != nil {
		return place{}, err
	}
	mapping, err := k.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return place{}, err
	}
	p := place{resource: mapping.Resource, name: r.Name}
	if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
		p.namespace = r.namespace()
	}
	return p, nil
}
