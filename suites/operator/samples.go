package operator

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/suites/operator/internal/install"
)

// firstWorkload creates some samples, edits them, deletes them and creates them again. It knows
// nothing of their conditions, so it waits for quiet. What they only need, such as a Secret, stays.
func firstWorkload(manifest, samples []harness.Object) ([]harness.Step, error) {
	namespaces := []string{"", metav1.NamespaceDefault, metav1.NamespaceSystem}
	for _, o := range slices.Concat(manifest, samples) {
		if o := (&rawObject{Object: o}); o.GetKind() == "Namespace" {
			namespaces = append(namespaces, o.GetName())
		}
	}
	isOwn := func(o harness.Object) bool { return definitionOf(o, manifest) != nil }
	// An operator of built-in kinds has none of its own.
	anyOwn := slices.ContainsFunc(samples, isOwn)
	var places, needs, creates, edits, deletes, waits []harness.Step
	for _, sample := range samples {
		create := Apply{Object: (&rawObject{Object: sample}).DeepCopy().Object}
		install.Strip(create.Object)
		ref := appliedRef(create)
		if !slices.Contains(namespaces, ref.Namespace) {
			namespaces = append(namespaces, ref.Namespace)
			places = append(places, Apply{Object: harness.Object{
				"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": ref.Namespace},
			}})
		}
		switch {
		case ref.Kind == "Namespace":
			places = append(places, create)
		case isOwn(sample) || !anyOwn:
			version, err := versionOf(sample, definitionOf(sample, manifest))
			if err != nil {
				return nil, fmt.Errorf("the %s: %w", ref.words(), err)
			}
			creates, edits = append(creates, create), append(edits, Patch{Ref: ref, Merge: editOf(sample, version)})
			deletes, waits = slices.Insert(deletes, 0, harness.Step(Delete{Ref: ref})), append(waits, Await{Ref: ref, Gone: true})
		default:
			needs = append(needs, create)
		}
	}
	if len(creates) == 0 {
		return nil, errors.New("it holds only namespaces; give an object that the operator works on")
	}
	settle := []harness.Step{Settle{}}
	return slices.Concat(places, needs, creates, settle, edits, settle, deletes, waits, creates), nil
}

// definitionOf returns the CRD of an object's kind, or nil.
func definitionOf(o harness.Object, manifest []harness.Object) harness.Object {
	want := (&rawObject{Object: o}).GroupVersionKind()
	for _, crd := range manifest {
		group, _, _ := unstructured.NestedString(crd, "spec", "group")
		kind, _, _ := unstructured.NestedString(crd, "spec", "names", "kind")
		if crd["kind"] == "CustomResourceDefinition" && group == want.Group && kind == want.Kind {
			return crd
		}
	}
	return nil
}

// versionOf returns the entry of a CRD for an object's version. It is nil where the CRD is.
func versionOf(o, crd harness.Object) (map[string]any, error) {
	if crd == nil {
		return nil, nil
	}
	var served []string
	versions, _, _ := unstructured.NestedSlice(crd, "spec", "versions")
	for _, item := range versions {
		if v, _ := item.(map[string]any); v["served"] == true && v["name"] == (&rawObject{Object: o}).GroupVersionKind().Version {
			return v, nil
		} else if v["served"] == true {
			served = append(served, fmt.Sprint(v["name"]))
		}
	}
	return nil, fmt.Errorf("%s is not served; write it in one of: %s", o["apiVersion"], strings.Join(served, ", "))
}

// editOf scales an object up, where its schema allows that, and otherwise labels it.
func editOf(o harness.Object, version map[string]any) harness.Object {
	for _, name := range []string{"replicas", "instances", "size"} {
		field, _, _ := unstructured.NestedMap(version, "schema", "openAPIV3Schema", "properties", "spec", "properties", name)
		count, found, _ := unstructured.NestedInt64(o, "spec", name)
		if !found {
			count, _, _ = unstructured.NestedInt64(field, "default")
		}
		// Two more keep a quorum's count odd.
		count = max(count, 1) + 2
		most, bounded, _ := unstructured.NestedInt64(field, "maximum")
		if field["type"] == "integer" && field["enum"] == nil && field["x-kubernetes-validations"] == nil && (!bounded || count <= most) {
			return harness.Object{"spec": map[string]any{name: count}}
		}
	}
	return harness.Object{"metadata": map[string]any{"labels": map[string]any{"edited": "once"}}}
}
