package cache

import "time"

// Create creates an object, on the API server or through the cache.
type Create struct {
	Resource  string `yaml:"resource" enum:"nodes,configmaps,pods,services,leases,roles,gateways" doc:"The resource."`
	Name      string `yaml:"name" doc:"The object's name."`
	Namespace string `yaml:"namespace,omitempty" doc:"Its namespace; default if left out."`
	Labels    string `yaml:"labels,omitempty" doc:"Labels to set, as in app=web,tier=. A key with no = is removed."`
	Fields    string `yaml:"fields,omitempty" doc:"Selectable fields to set, as in spec.nodeName=edge-2."`
	Finalizer bool   `yaml:"finalizer,omitempty" doc:"Keep it, once deleted, until a delete with force."`
	Kilobytes int    `yaml:"kilobytes,omitempty" max:"250" doc:"Pad it by so much. Replies above 128 come gzipped."`
	Client    string `yaml:"client,omitempty" doc:"Send it through the cache, with this User-Agent."`
	DryRun    bool   `yaml:"dry-run,omitempty" doc:"Ask the cache for the reply alone, with nothing changed."`
}

// Update changes an object, on the API server or through the cache.
type Update struct {
	Resource  string `yaml:"resource" enum:"nodes,configmaps,pods,services,leases,roles,gateways" doc:"The resource."`
	Name      string `yaml:"name" doc:"The object's name."`
	Namespace string `yaml:"namespace,omitempty" doc:"Its namespace; default if left out."`
	Times     int    `yaml:"times,omitempty" max:"1000" doc:"How many changes to make; one if left out."`
	Labels    string `yaml:"labels,omitempty" doc:"Labels to set, as in app=web,tier=. A key with no = is removed."`
	Fields    string `yaml:"fields,omitempty" doc:"Selectable fields to set, as in spec.nodeName=edge-2."`
	Client    string `yaml:"client,omitempty" doc:"Send it through the cache, with this User-Agent."`
	DryRun    bool   `yaml:"dry-run,omitempty" doc:"Ask the cache for the reply alone, with nothing changed."`
}

// Delete deletes an object, on the API server or through the cache.
type Delete struct {
	Resource  string `yaml:"resource" enum:"nodes,configmaps,pods,services,leases,roles,gateways" doc:"The resource."`
	Name      string `yaml:"name" doc:"The object's name."`
	Namespace string `yaml:"namespace,omitempty" doc:"Its namespace; default if left out."`
	Force     bool   `yaml:"force,omitempty" doc:"First remove its finalizers, on the API server."`
	Client    string `yaml:"client,omitempty" doc:"Send it through the cache, with this User-Agent."`
	DryRun    bool   `yaml:"dry-run,omitempty" doc:"Ask the cache for the reply alone, with nothing changed."`
}

// Get gets an object through the cache.
type Get struct {
	Resource  string `yaml:"resource" enum:"nodes,configmaps,pods,services,leases,roles,gateways" doc:"The resource."`
	Name      string `yaml:"name" doc:"The object's name."`
	Namespace string `yaml:"namespace,omitempty" doc:"Its namespace; default if left out."`
	Client    string `yaml:"client,omitempty" doc:"The client's User-Agent; kubelet if left out."`
	Format    string `yaml:"format,omitempty" enum:"protobuf,metadata,table" doc:"What to ask for in place of plain JSON."`
	Version   string `yaml:"resource-version,omitempty" enum:"any,not-older" doc:"Take any, or none before the last change."`
}

// List lists a resource through the cache.
type List struct {
	Resource      string `yaml:"resource" enum:"nodes,configmaps,pods,services,leases,roles,gateways" doc:"The resource."`
	Name          string `yaml:"name,omitempty" doc:"Only the object of this name."`
	Namespace     string `yaml:"namespace,omitempty" doc:"The namespace, or * for all; default if left out."`
	Selector      string `yaml:"selector,omitempty" doc:"A label selector."`
	FieldSelector string `yaml:"field-selector,omitempty" doc:"A field selector."`
	Client        string `yaml:"client,omitempty" doc:"The client's User-Agent; kubelet if left out."`
	Format        string `yaml:"format,omitempty" enum:"protobuf,metadata,table" doc:"What to ask for in place of plain JSON."`
	Version       string `yaml:"resource-version,omitempty" enum:"any,not-older,exact" doc:"As in get, or the last but one."`
	PageSize      int    `yaml:"page-size,omitempty" doc:"How many objects to ask for at a time; all if left out."`
	Pages         int    `yaml:"pages,omitempty" doc:"Give up after so many pages."`
}

// Patch changes an object through the cache.
type Patch struct {
	Resource  string `yaml:"resource" enum:"nodes,configmaps,pods,services,leases,roles,gateways" doc:"The resource."`
	Name      string `yaml:"name" doc:"The object's name."`
	Namespace string `yaml:"namespace,omitempty" doc:"Its namespace; default if left out."`
	Labels    string `yaml:"labels,omitempty" doc:"Labels to set, as in app=web,tier=. A key with no = is removed."`
	Status    bool   `yaml:"status,omitempty" doc:"Send it to the subresource status, of a Node or a Pod."`
	Client    string `yaml:"client,omitempty" doc:"The client's User-Agent; kubelet if left out."`
	Format    string `yaml:"format,omitempty" enum:"protobuf,metadata" doc:"What to ask for in place of plain JSON."`
	DryRun    bool   `yaml:"dry-run,omitempty" doc:"Ask the cache for the reply alone, with nothing changed."`
}

// Watch starts an informer behind the cache, which runs to the end.
type Watch struct {
	Resource      string        `yaml:"resource" enum:"nodes,configmaps,pods,services,leases,roles,gateways" doc:"The resource."`
	Name          string        `yaml:"name,omitempty" doc:"Only the object of this name."`
	Namespace     string        `yaml:"namespace,omitempty" doc:"The namespace, or * for all; default if left out."`
	Selector      string        `yaml:"selector,omitempty" doc:"A label selector."`
	FieldSelector string        `yaml:"field-selector,omitempty" doc:"A field selector."`
	Client        string        `yaml:"client,omitempty" doc:"The client's User-Agent; kubelet if left out."`
	Format        string        `yaml:"format,omitempty" enum:"protobuf,metadata" doc:"What to ask for in place of plain JSON."`
	Streaming     bool          `yaml:"streaming,omitempty" doc:"Get the first list as watch events, with sendInitialEvents."`
	From          string        `yaml:"from,omitempty" enum:"any,latest" doc:"Never list, but watch with resourceVersion 0 or none."`
	Timeout       time.Duration `yaml:"timeout,omitempty" doc:"Have each watch end after so many whole seconds, and resume it."`
}

// RequestToken asks the cache for a service account's token, as a kubelet does before it starts a pod.
type RequestToken struct {
	ServiceAccount string        `yaml:"service-account" doc:"The account, which is created if it is missing."`
	Namespace      string        `yaml:"namespace,omitempty" doc:"Its namespace; default if left out."`
	Lifetime       time.Duration `yaml:"lifetime,omitempty" min:"10m" max:"2400h" doc:"How long the token is valid; 1h if left out."`
	Client         string        `yaml:"client,omitempty" doc:"The client's User-Agent; kubelet if left out."`
}

// AwaitWatch waits until every informer equals the API server.
type AwaitWatch struct{}

// Settle gives the cache the target's settling time for its background writes.
type Settle struct{}

// AwaitOffline waits until the cache has noticed that it is cut off.
type AwaitOffline struct{}

// AwaitOnline waits until the cache reaches the API server again.
type AwaitOnline struct{}

// Verb implements harness.Step.
func (Create) Verb() string { return "create" }

// Verb implements harness.Step.
func (Update) Verb() string { return "update" }

// Verb implements harness.Step.
func (Delete) Verb() string { return "delete" }

// Verb implements harness.Step.
func (Get) Verb() string { return "get" }

// Verb implements harness.Step.
func (List) Verb() string { return "list" }

// Verb implements harness.Step.
func (Patch) Verb() string { return "patch" }

// Verb implements harness.Step.
func (Watch) Verb() string { return "watch" }

// Verb implements harness.Step.
func (RequestToken) Verb() string { return "request-token" }

// Verb implements harness.Step.
func (AwaitWatch) Verb() string { return "await-watch" }

// Verb implements harness.Step.
func (Settle) Verb() string { return "settle" }

// Verb implements harness.Step.
func (AwaitOffline) Verb() string { return "await-offline" }

// Verb implements harness.Step.
func (AwaitOnline) Verb() string { return "await-online" }
