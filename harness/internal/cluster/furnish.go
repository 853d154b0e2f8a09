package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

var (
	namespaceKind  = schema.GroupKind{Kind: "Namespace"}
	definitionKind = schema.GroupKind{Group: definitions.Group, Kind: "CustomResourceDefinition"}
)

// furnish creates a lease's objects on a clean cluster, and returns once they are in effect.
func (m *member) furnish(ctx context.Context, objects []*unstructured.Unstructured) error {
	ctx, cancel := context.WithTimeout(ctx, faultTimeout)
	defer cancel()
	m.given = map[ref]bool{}
	var crds, others []*unstructured.Unstructured
	for _, object := range injectCA(objects, m.cluster.Access().CA.Cert) {
		if object.GroupVersionKind().GroupKind() == definitionKind {
			crds = append(crds, object)
		} else {
			others = append(others, object)
		}
	}
	if err := m.define(ctx, crds); err != nil {
		return err
	}
	slices.SortStableFunc(others, func(a, b *unstructured.Unstructured) int { return cmp.Compare(rank(a), rank(b)) })
	for i, object := range others {
		var err error
		if others[i], err = m.create(ctx, object); err != nil {
			return fmt.Errorf("create %s %q: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return m.awaitBindings(ctx, others)
}

// rank puts namespaces before what is in them, and webhooks, whose servers are not up yet, after all else.
func rank(object *unstructured.Unstructured) int {
	switch kind := object.GroupVersionKind().GroupKind(); {
	case kind == namespaceKind:
		return 0
	case intercepts(kind.Group):
		return 2
	default:
		return 1
	}
}

// create makes the object, or merges it into one that is there, such as the default namespace.
func (m *member) create(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	kind := object.GroupVersionKind()
	mapping, err := m.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, fmt.Errorf("%w: correct apiVersion and kind, or add the CustomResourceDefinition to the objects", err)
	}
	var namespace string
	if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
		namespace = cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)
	}
	object = object.DeepCopy()
	object.SetNamespace(namespace)
	client := m.dynamic.Resource(mapping.Resource).Namespace(namespace)
	created, err := client.Create(ctx, object, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
	if apierrors.IsAlreadyExists(err) {
		var patch []byte
		if patch, err = object.MarshalJSON(); err == nil {
			created, err = client.Patch(ctx, object.GetName(), types.MergePatchType, patch, metav1.PatchOptions{FieldValidation: metav1.FieldValidationStrict})
		}
	}
	if err != nil {
		return nil, err
	}
	m.given[ref{mapping.Resource, namespace, created.GetName()}] = true
	if kind.GroupKind() == namespaceKind {
		return created, m.createDefaultAccount(ctx, created.GetName())
	}
	return created, nil
}

// createDefaultAccount does at once what a controller manager does soon or, on lite, never. A pod needs the account.
func (m *member) createDefaultAccount(ctx context.Context, namespace string) error {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	if _, err := m.typed.CoreV1().ServiceAccounts(namespace).Create(ctx, account, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}
