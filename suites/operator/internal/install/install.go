// Package install makes a target of the operator suite from an install manifest.
package install

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/aftershock/aftershock/harness"
)

// An importer is one manifest on its way to a target.
type importer struct {
	all             []*unstructured.Unstructured
	notes, refusals []string
	// programs are those that run, with the operator first.
	programs []*program
	links    map[string]any
}

// Target returns the keys of a target file that runs each Deployment, or only the named one, and
// notes on what it left out or changed. The one that is most like an operator fills role.
func Target(manifest []harness.Object, deployment, role string) (harness.Object, []string, error) {
	m := &importer{links: map[string]any{}}
	for _, o := range manifest {
		m.all = append(m.all, (&unstructured.Unstructured{Object: o}).DeepCopy())
	}
	if err := m.choose(deployment, role); err != nil {
		return nil, nil, err
	}
	m.place()
	roles := map[string]any{}
	for _, p := range m.programs {
		roles[p.name] = p.role()
	}
	m.checkGrants(m.programs[0])
	objects := m.objects()
	m.linkServices()
	if len(m.refusals) > 0 {
		return nil, nil, errors.New(strings.Join(m.refusals, "\n"))
	}
	own := map[string]any{role: roles[role]}
	delete(roles, role)
	return harness.Object{
		"name": m.programs[0].object.GetName(), "roles": own, "extra-roles": roles, "links": m.links, "objects": objects,
		// The reference's are for a program that is known to be quick.
		"timings":  map[string]any{"calm": "2s", "patience": "20s", "deadline": "2m"},
		"settings": map[string]any{"mask": "", "max-writes": "100", "stand-ins": "garbage-collector pods workloads"},
	}, m.notes, nil
}

func (m *importer) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(m.notes, text) {
		m.notes = append(m.notes, text)
	}
}

// place finds the operator's namespace. A manifest that is meant for kubectl apply -n names it only
// in the subjects of its cluster-wide bindings, and its other objects are then put there.
func (m *importer) place() {
	operator, found := m.programs[0], metav1.NamespaceDefault
	if operator.object.GetNamespace() != "" {
		return
	}
	for _, o := range m.all {
		subjects, _, _ := unstructured.NestedSlice(o.Object, "subjects")
		for _, item := range subjects {
			if s, _ := item.(map[string]any); s["kind"] == "ServiceAccount" && s["name"] == operator.account() {
				namespace, _ := s["namespace"].(string)
				found = cmp.Or(namespace, found)
			}
		}
	}
	if found == metav1.NamespaceDefault {
		return
	}
	m.note("put the objects that name no namespace in %s, where the bindings expect the service account", found)
	// The harness takes the namespace off again for any other kind that has none.
	global := []string{"Namespace", "CustomResourceDefinition", "ClusterRole", "ClusterRoleBinding"}
	for _, o := range m.all {
		if o.GetNamespace() == "" && !slices.Contains(global, o.GetKind()) {
			o.SetNamespace(found)
		}
	}
}

func namespaceOf(o *unstructured.Unstructured) string {
	return cmp.Or(o.GetNamespace(), metav1.NamespaceDefault)
}

// find returns an object, or nil.
func (m *importer) find(kind, namespace, name string) *unstructured.Unstructured {
	for _, o := range m.ofKind(kind) {
		if o.GetName() == name && namespaceOf(o) == namespace {
			return o
		}
	}
	return nil
}

func (m *importer) ofKind(kind string) []*unstructured.Unstructured {
	return slices.DeleteFunc(slices.Clone(m.all), func(o *unstructured.Unstructured) bool { return o.GetKind() != kind })
}

// typed reads as much as fits. The manifest was decoded strictly before it came here.
func typed[T any](o *unstructured.Unstructured) (value T) {
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &value)
	return value
}

func text(o map[string]any, path ...string) string {
	value, _, _ := unstructured.NestedString(o, path...)
	return value
}
