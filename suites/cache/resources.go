package cache

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"
)

const (
	nodes      = "nodes"
	configMaps = "configmaps"
	pods       = "pods"
	services   = "services"
	leases     = "leases"
	roles      = "roles"
	// gateways is a custom resource. Like many, its plural cannot be guessed from its kind.
	gateways = "gateways"

	defaultNamespace, allNamespaces = "default", "*"
)

// A resource is what the suite must know of one to make its objects and compare them.
type resource struct {
	group, kind string
	// checkName says what is wrong with a name.
	checkName func(string) []string
	// body is what a new object has beside its metadata, as JSON. The field called payload is compared.
	body, payload string
	// fields are those that a field selector may name, beside the name and namespace, with the values of a new object.
	fields map[string]string
	// status is set if a change of metadata may be sent to the subresource of that name.
	status bool
}

var resources = map[string]resource{
	nodes: {
		kind: "Node", checkName: validation.IsDNS1123Subdomain, body: `{}`, status: true,
		fields: map[string]string{"spec.unschedulable": "false"},
	},
	configMaps: {
		kind: "ConfigMap", checkName: validation.IsDNS1123Subdomain, payload: "data",
		body: `{"data": {"app.conf": "a=\"<b>\" & ü\n", "empty": ""}}`,
	},
	pods: {
		kind: "Pod", checkName: validation.IsDNS1123Subdomain, status: true,
		body: `{"spec": {"nodeName": "edge-1", "automountServiceAccountToken": false,
			"containers": [{"name": "app", "image": "localhost/none", "imagePullPolicy": "Never"}]}}`,
		fields: map[string]string{"spec.nodeName": "edge-1", "status.phase": "Pending"},
	},
	services: {
		kind: "Service", checkName: validation.IsDNS1035Label,
		body: `{"spec": {"type": "ExternalName", "externalName": "app.example"}}`,
	},
	leases: {group: "coordination.k8s.io", kind: "Lease", checkName: validation.IsDNS1123Subdomain, body: `{}`},
	roles:  {group: "rbac.authorization.k8s.io", kind: "Role", checkName: content.IsPathSegmentName, body: `{}`},
	gateways: {
		group: "aftershock.example", kind: "Gateway", checkName: validation.IsDNS1123Subdomain, payload: "spec",
		body: `{"spec": {"serial": 9007199254740993, "routes": [], "tls": {}}}`, // No float64 holds that number.
	},
}

var (
	resourceNames = slices.Sorted(maps.Keys(resources))
	// basicResources are those that every cache must keep, and so those of the audit's own objects.
	basicResources = []string{nodes, configMaps}
)

func groupVersion(resource string) schema.GroupVersion {
	return schema.GroupVersion{Group: resources[resource].group, Version: "v1"}
}

// namespaceOf spells a namespace as the API does: empty for none, or for all.
func namespaceOf(resource, namespace string) string {
	if resource == nodes || namespace == allNamespaces {
		return ""
	}
	return cmp.Or(namespace, defaultNamespace)
}

func resourceOf(client dynamic.Interface, resource, namespace string) dynamic.ResourceInterface {
	return client.Resource(groupVersion(resource).WithResource(resource)).Namespace(namespaceOf(resource, namespace))
}

func pathOf(resource, namespace string) string {
	root := "/api/v1"
	if resources[resource].group != "" {
		root = "/apis/" + groupVersion(resource).String()
	}
	if namespace = namespaceOf(resource, namespace); namespace != "" {
		root = path.Join(root, "namespaces", namespace)
	}
	return path.Join(root, resource)
}
