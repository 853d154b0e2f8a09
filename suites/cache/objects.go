package cache

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
)

// valueKey is the annotation that each change rewrites, with the time at which it was asked for.
const valueKey = "aftershock/value"

// An object is one version of a Kubernetes object, reduced to what the invariants compare.
type object struct {
	// Name is its key.
	Name    string `json:"name"`
	UID     string `json:"uid"`
	Version uint64 `json:"version"`
	// Digest covers its labels, annotations, finalizers, selectable fields and payload, and whether it is being
	// deleted. A cache may fairly encode the rest in its own way.
	Digest string `json:"digest"`
	// Asked is when the suite asked for the last change of it, before which no one can have had this version.
	Asked time.Duration `json:"asked,omitempty"`
	// Labels and Fields are what selectors look at, as in a=b,c=d.
	Labels string `json:"labels,omitempty"`
	Fields string `json:"fields,omitempty"`
}

// keyOf names an object within its resource: NAMESPACE/NAME, or NAME alone in the namespace default or in none.
func keyOf(namespace, name string) string {
	if namespace == "" || namespace == defaultNamespace {
		return name
	}
	return namespace + "/" + name
}

func splitKey(key string) (namespace, name string) {
	if namespace, name, found := strings.Cut(key, "/"); found {
		return namespace, name
	}
	return "", key
}

// metadata returns what is left of an object for a client that asks for no more than its metadata.
func (o object) metadata() object {
	o.Digest, o.Fields = "", ""
	return o
}

// parseVersion gives 0, which the API server never uses, for what is not a number.
func parseVersion(s string) uint64 {
	version, _ := strconv.ParseUint(s, 10, 64)
	return version
}

func reduce(resource string, u *unstructured.Unstructured) object {
	selectable := fields.Set{}
	for field, initial := range resources[resource].fields {
		value, found, _ := unstructured.NestedFieldNoCopy(u.Object, strings.Split(field, ".")...)
		switch {
		case found:
			selectable[field] = fmt.Sprint(value)
		case initial == "false": // JSON leaves that out.
			selectable[field] = initial
		}
	}
	o := object{
		Name: keyOf(u.GetNamespace(), u.GetName()), UID: string(u.GetUID()),
		Version: parseVersion(u.GetResourceVersion()), Labels: labels.Set(u.GetLabels()).String(),
		Fields: selectable.String(),
	}
	o.Asked, _ = time.ParseDuration(u.GetAnnotations()[valueKey]) // The cluster's own objects have none.
	// fmt sorts the keys.
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %t %v", o.Labels, o.Fields, u.GetAnnotations(),
		u.GetFinalizers(), u.GetDeletionTimestamp() != nil, u.Object[resources[resource].payload]))
	o.Digest = fmt.Sprintf("%x", sum[:6])
	return o
}

func reduceAll(resource string, list *unstructured.UnstructuredList) []object {
	objects := make([]object, len(list.Items))
	for i := range list.Items {
		objects[i] = reduce(resource, &list.Items[i])
	}
	return objects
}

// pairs reads a=b,c=d. A word with no equals sign has an empty value.
func pairs(text string) map[string]string {
	set := map[string]string{}
	for pair := range strings.SplitSeq(text, ",") {
		if key, value, _ := strings.Cut(pair, "="); key != "" {
			set[key] = value
		}
	}
	return set
}
