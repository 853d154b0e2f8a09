package consumers

import (
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	finalizer = "aftershock.test/keep"
	// editAnnotation holds the edit that an object's spec came from, so that any kind of object can be read back, even
	// after etcd has been restored. It has words, and no keys.
	editAnnotation = "aftershock.test/edit"
)

// fill makes an object, new or read from the cluster, say what a manifest says. It keeps the status, and the metadata
// that others have added.
func fill(object, manifest *unstructured.Unstructured, e edit, keep bool) {
	maps.DeleteFunc(object.Object, func(field string, _ any) bool { return field != "metadata" && field != "status" })
	for field, value := range manifest.DeepCopy().Object {
		if object.Object[field] == nil {
			object.Object[field] = value
		}
	}
	text, _ := json.Marshal(e) // It has only text and flags.
	object.SetLabels(labels.Merge(object.GetLabels(), manifest.GetLabels()))
	annotations := labels.Merge(object.GetAnnotations(), manifest.GetAnnotations())
	annotations[editAnnotation] = string(text)
	object.SetAnnotations(annotations)

	finalizers := slices.DeleteFunc(object.GetFinalizers(), func(f string) bool { return f == finalizer })
	// A terminating object may keep a finalizer, but not gain one.
	if keep && (object.GetDeletionTimestamp() == nil || slices.Contains(object.GetFinalizers(), finalizer)) {
		finalizers = append(finalizers, finalizer)
	}
	object.SetFinalizers(finalizers)
}

// read takes from an object what the invariants need. One that no step wrote has no credentials.
func (p *protocol) read(object *unstructured.Unstructured) (c consumer, err error) {
	var e edit
	if json.Unmarshal([]byte(object.GetAnnotations()[editAnnotation]), &e) != nil {
		return c, nil
	}
	c = consumer{
		Ref:         ref{object.GetNamespace(), object.GetName()},
		Generation:  object.GetGeneration(),
		Created:     max(object.GetCreationTimestamp().Unix(), 0),
		Credentials: e.Credentials,
		Invalid:     e.Invalid,
		Terminating: object.GetDeletionTimestamp() != nil,
	}
	if status, found := object.Object["status"]; found {
		text, _ := json.Marshal(timeless(runtime.DeepCopyJSONValue(status))) // It came from JSON.
		c.Status = string(text)
	}
	c.Verdict, err = p.verdict.evaluate(map[string]any{"self": object.Object})
	return c, err
}

// timeless takes the times of its conditions out of a status.
func timeless(value any) any {
	switch v := value.(type) {
	case map[string]any:
		delete(v, "lastTransitionTime")
		for _, field := range v {
			timeless(field)
		}
	case []any:
		for _, item := range v {
			timeless(item)
		}
	}
	return value
}
