package cache

import (
	"errors"
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Create creates an object on the API server, not through the cache.
type Create struct {
	Resource string `yaml:"resource" enum:"nodes,configmaps" doc:"The resource. ConfigMaps are in the namespace default."`
	Name     string `yaml:"name" doc:"The object's name."`
}

// Update changes an object on the API server, not through the cache.
type Update struct {
	Resource string `yaml:"resource" enum:"nodes,configmaps" doc:"The resource. ConfigMaps are in the namespace default."`
	Name     string `yaml:"name" doc:"The object's name."`
	Times    int    `yaml:"times,omitempty" max:"1000" doc:"How many changes to make; one if left out."`
}

// Delete deletes an object on the API server, not through the cache.
type Delete struct {
	Resource string `yaml:"resource" enum:"nodes,configmaps" doc:"The resource. ConfigMaps are in the namespace default."`
	Name     string `yaml:"name" doc:"The object's name."`
}

// Get gets an object through the cache.
type Get struct {
	Resource string `yaml:"resource" enum:"nodes,configmaps" doc:"The resource. ConfigMaps are in the namespace default."`
	Name     string `yaml:"name" doc:"The object's name."`
	Client   string `yaml:"client,omitempty" doc:"The client's User-Agent; kubelet if left out."`
}

// List lists a resource through the cache.
type List struct {
	Resource string `yaml:"resource" enum:"nodes,configmaps" doc:"The resource. ConfigMaps are in the namespace default."`
	Client   string `yaml:"client,omitempty" doc:"The client's User-Agent; kubelet if left out."`
	PageSize int    `yaml:"page-size,omitempty" doc:"How many objects to ask for at a time; all if left out."`
}

// Patch changes an object through the cache.
type Patch struct {
	Resource string `yaml:"resource" enum:"nodes,configmaps" doc:"The resource. ConfigMaps are in the namespace default."`
	Name     string `yaml:"name" doc:"The object's name."`
	Client   string `yaml:"client,omitempty" doc:"The client's User-Agent; kubelet if left out."`
	DryRun   bool   `yaml:"dry-run,omitempty" doc:"Ask for the reply alone, with nothing changed."`
}

// Watch starts an informer behind the cache, which runs to the end.
type Watch struct {
	Resource  string `yaml:"resource" enum:"nodes,configmaps" doc:"The resource. ConfigMaps are in the namespace default."`
	Name      string `yaml:"name,omitempty" doc:"Only the object of this name."`
	Client    string `yaml:"client,omitempty" doc:"The client's User-Agent; kubelet if left out."`
	Streaming bool   `yaml:"streaming,omitempty" doc:"Get the first list as watch events, with sendInitialEvents."`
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
func (AwaitWatch) Verb() string { return "await-watch" }

// Verb implements harness.Step.
func (Settle) Verb() string { return "settle" }

// Verb implements harness.Step.
func (AwaitOffline) Verb() string { return "await-offline" }

// Verb implements harness.Step.
func (AwaitOnline) Verb() string { return "await-online" }

// Validate rejects a name that could not be sent.
func (s Create) Validate() error { return checkName(s.Name) }

// Validate rejects a name that could not be sent.
func (s Update) Validate() error { return checkName(s.Name) }

// Validate rejects a name that could not be sent.
func (s Delete) Validate() error { return checkName(s.Name) }

// Validate rejects a name that could not be sent.
func (s Get) Validate() error { return errors.Join(checkName(s.Name), checkClient(s.Client)) }

// Validate rejects a name that could not be sent.
func (s List) Validate() error { return checkClient(s.Client) }

// Validate rejects a name that could not be sent.
func (s Patch) Validate() error { return errors.Join(checkName(s.Name), checkClient(s.Client)) }

// Validate rejects a name that could not be sent.
func (s Watch) Validate() error {
	if s.Name == "" {
		return checkClient(s.Client)
	}
	return errors.Join(checkName(s.Name), checkClient(s.Client))
}

func checkName(name string) error {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("%q cannot name an object; use lower-case letters, digits, hyphens and dots, such as edge-1", name)
	}
	return nil
}

// A cache tells clients apart by the lower-cased start of their User-Agent, so two spellings must not mean one client.
var validClient = regexp.MustCompile(`^([a-z][a-z0-9-]{0,62})?$`)

func checkClient(client string) error {
	if !validClient.MatchString(client) {
		return fmt.Errorf("%q cannot name a client; use lower-case letters, digits and hyphens, such as kube-proxy", client)
	}
	return nil
}
