package consumers

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var consumerResource = schema.GroupVersionResource{Group: "htnn.mosn.io", Version: "v1", Resource: "consumers"}

const (
	unknownPlugin = "noSuchPlugin"
	finalizer     = "aftershock.test/keep"
)

// credentialsOf lists a step's credentials by plugin name, as readConsumer does.
func credentialsOf(s PutConsumer) []credential {
	namespace := refTo(s.Namespace, s.Name).Namespace
	return slices.DeleteFunc([]credential{{namespace, pluginHMAC, s.AccessKey}, {namespace, pluginKey, s.Key}},
		func(c credential) bool { return c.Word == "" })
}

// fill makes an object, new or read from the cluster, the consumer that s describes.
func fill(object *unstructured.Unstructured, s PutConsumer) {
	plugin := func(config map[string]any) any { return map[string]any{"config": config} }
	auth := map[string]any{}
	for _, c := range credentialsOf(s) {
		switch {
		case c.Plugin == pluginKey:
			auth[c.Plugin] = plugin(map[string]any{"key": c.key()})
		case s.SnakeCase:
			auth[c.Plugin] = plugin(map[string]any{"access_key": c.key(), "secret_key": c.secret()})
		default:
			auth[c.Plugin] = plugin(map[string]any{"accessKey": c.key(), "secretKey": c.secret()})
		}
	}
	if s.Invalid {
		auth[unknownPlugin] = plugin(map[string]any{})
	}
	spec := map[string]any{"auth": auth}
	if s.Rate > 0 {
		spec["filters"] = map[string]any{"limitReq": plugin(map[string]any{"average": int64(s.Rate)})}
	}

	object.SetGroupVersionKind(consumerResource.GroupVersion().WithKind("Consumer"))
	object.SetNamespace(refTo(s.Namespace, s.Name).Namespace)
	object.SetName(s.Name)
	object.Object["spec"] = spec
	finalizers := slices.DeleteFunc(object.GetFinalizers(), func(f string) bool { return f == finalizer })
	// A terminating object may keep a finalizer, but not gain one.
	if s.Finalizer && (object.GetDeletionTimestamp() == nil || slices.Contains(object.GetFinalizers(), finalizer)) {
		finalizers = append(finalizers, finalizer)
	}
	object.SetFinalizers(finalizers)
}

// readConsumer takes from an object what the invariants need. A status of
// another shape gives no verdict, which they then report.
func readConsumer(object *unstructured.Unstructured) consumer {
	c := consumer{
		Ref:         ref{object.GetNamespace(), object.GetName()},
		Generation:  object.GetGeneration(),
		Terminating: object.GetDeletionTimestamp() != nil,
	}
	auth, _, _ := unstructured.NestedMap(object.Object, "spec", "auth")
	_, c.Invalid = auth[unknownPlugin]
	for _, plugin := range slices.Sorted(maps.Keys(auth)) {
		for _, field := range []string{"key", "accessKey", "access_key"} {
			if key, found, _ := unstructured.NestedString(auth, plugin, "config", field); found {
				c.Credentials = append(c.Credentials, credential{c.Ref.Namespace, plugin, strings.TrimSuffix(key, keySuffix)})
			}
		}
	}

	status, found, _ := unstructured.NestedMap(object.Object, "status")
	if !found {
		return c
	}
	conditions, _ := status["conditions"].([]any)
	for _, item := range conditions {
		condition, _ := item.(map[string]any)
		delete(condition, "lastTransitionTime")
		if condition["type"] != accepted || condition["observedGeneration"] != c.Generation {
			continue
		}
		if condition["status"] == string(metav1.ConditionTrue) {
			c.Verdict = accepted
		} else if reason, _ := condition["reason"].(string); reason != accepted {
			c.Verdict = reason
		}
	}
	text, _ := json.Marshal(status) // It came from JSON.
	c.Status = string(text)
	return c
}
