package cache

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
)

const paddingKey, finalizer = "aftershock/padding", "aftershock.example/hold"

// An edit is what a step changes in an object. The labels and fields are as the step has them.
type edit struct {
	value          time.Duration
	labels, fields string
}

// patch returns it as a JSON merge patch.
func (e edit) patch() map[string]any {
	metadata := map[string]any{"annotations": map[string]any{valueKey: e.value.String()}}
	if e.labels != "" {
		labels := map[string]any{}
		for pair := range strings.SplitSeq(e.labels, ",") {
			key, value, set := strings.Cut(pair, "=")
			if labels[key] = nil; set {
				labels[key] = value
			}
		}
		metadata["labels"] = labels
	}
	patch := map[string]any{"metadata": metadata}
	for path, text := range pairs(e.fields) {
		var value any = text
		if text == "true" || text == "false" {
			value = text == "true"
		}
		part, field, _ := strings.Cut(path, ".")
		merge(patch, map[string]any{part: map[string]any{field: value}})
	}
	return patch
}

// subresource returns the one that the edit must be sent to, if any.
func (e edit) subresource() []string {
	if strings.Contains(e.fields, "status.") {
		return []string{"status"}
	}
	return nil
}

// merge applies a JSON merge patch.
func merge(into, patch map[string]any) {
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(into, key)
		case map[string]any:
			inner, _ := into[key].(map[string]any)
			if inner == nil {
				inner = map[string]any{}
			}
			merge(inner, value)
			into[key] = inner
		default:
			into[key] = value
		}
	}
}

func newObject(s Create, e edit) (*unstructured.Unstructured, error) {
	u := &unstructured.Unstructured{}
	if err := json.Unmarshal([]byte(resources[s.Resource].body), &u.Object); err != nil {
		return nil, err
	}
	u.SetGroupVersionKind(groupVersion(s.Resource).WithKind(resources[s.Resource].kind))
	u.SetName(s.Name)
	u.SetNamespace(namespaceOf(s.Resource, s.Namespace))
	if s.Finalizer {
		u.SetFinalizers([]string{finalizer})
	}
	if s.Kilobytes > 0 {
		u.SetAnnotations(map[string]string{paddingKey: strings.Repeat("x", s.Kilobytes<<10)})
	}
	merge(u.Object, e.patch())
	return u, nil
}
