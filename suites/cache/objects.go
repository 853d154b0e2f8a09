package cache

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

const (
	nodes      = "nodes"
	configMaps = "configmaps"
	namespace  = "default"
	// valueKey is the annotation that each change rewrites, with the time at which it was asked for.
	valueKey = "aftershock/value"
)

var resources = []string{nodes, configMaps}

func resourceOf(client dynamic.Interface, resource string) dynamic.ResourceInterface {
	all := client.Resource(schema.GroupVersionResource{Version: "v1", Resource: resource})
	if resource == nodes {
		return all
	}
	return all.Namespace(namespace)
}

func pathOf(resource string) string {
	if resource == nodes {
		return "/api/v1/nodes"
	}
	return "/api/v1/namespaces/" + namespace + "/" + resource
}

func valuePatch(value string) []byte {
	return fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, valueKey, value)
}

// parseVersion gives 0, which the API server never uses, for what is not a number.
func parseVersion(s string) uint64 {
	version, _ := strconv.ParseUint(s, 10, 64)
	return version
}

func reduce(u *unstructured.Unstructured) object {
	data, _, _ := unstructured.NestedStringMap(u.Object, "data")
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", u.GetLabels(), u.GetAnnotations(), data)) // fmt sorts the keys.

	// The cluster's own objects have none.
	asked, _ := time.ParseDuration(u.GetAnnotations()[valueKey])
	return object{
		Name: u.GetName(), UID: string(u.GetUID()), Version: parseVersion(u.GetResourceVersion()),
		Digest: fmt.Sprintf("%x", sum[:6]), Asked: asked,
	}
}

func reduceAll(list *unstructured.UnstructuredList) []object {
	objects := make([]object, len(list.Items))
	for i := range list.Items {
		objects[i] = reduce(&list.Items[i])
	}
	return objects
}
