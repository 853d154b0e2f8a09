package expression

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/aftershock/aftershock/harness/history"
)

// A proof shows so many of the other objects, and so many characters of each object.
const maxOthers, maxShown = 6, 600

// proof shows the object that breaks a rule, then the others that most likely have a part in it, then the moment.
func proof(broken *version, st state, with []string, moment []history.Event) []history.Event {
	var others []*version
	for _, resource := range with {
		others = append(others, st.list(resource)...)
	}
	others = slices.DeleteFunc(others, func(v *version) bool { return v == broken || distance(broken, v) == unrelated })
	slices.SortStableFunc(others, func(a, b *version) int {
		return cmp.Or(distance(broken, a)-distance(broken, b), cmp.Compare(b.revision, a.revision))
	})
	events := []history.Event{broken.shown()}
	for _, v := range others[:min(len(others), maxOthers)] {
		events = append(events, v.shown())
	}
	for _, e := range moment {
		e.Data = nil
		events = append(events, e)
	}
	return events
}

// How near two objects are.
const (
	owned = iota
	sameNamespace
	written
	unrelated
)

func distance(a, b *version) int {
	owns := func(owner, child *version) bool {
		return slices.ContainsFunc(child.GetOwnerReferences(), func(r metav1.OwnerReference) bool { return r.UID == owner.GetUID() })
	}
	switch {
	case owns(a, b) || owns(b, a):
		return owned
	case a.GetNamespace() == b.GetNamespace():
		return sameNamespace
	case b.event.Kind == history.Change{}.Kind():
		return written
	default:
		return unrelated
	}
}

// shown returns the version's event, with the object for its text. The history has the whole of it.
func (v *version) shown() history.Event {
	o := v.DeepCopy().Object
	for _, path := range []string{
		"apiVersion", "kind", "metadata.name", "metadata.namespace", "metadata.resourceVersion", "metadata.creationTimestamp",
	} {
		unstructured.RemoveNestedField(o, strings.Split(path, ".")...)
	}
	if data, ok := o["data"].(map[string]any); ok && v.resource == "secrets" {
		for key := range data {
			data[key] = "[redacted]"
		}
	}
	// The metadata goes last, where a cut loses least. What came from JSON always encodes.
	metadata, _ := json.Marshal(o["metadata"])
	delete(o, "metadata")
	content, _ := json.Marshal(o)
	e, text := v.event, []rune(fmt.Sprintf("%s metadata %s", content, metadata))
	if len(text) > maxShown {
		text = append(text[:maxShown], []rune("...")...)
	}
	e.Text, e.Data = fmt.Sprintf("%s %s: %s", v.resource, v.name(), string(text)), nil
	return e
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
