package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// keptDefinition is a CustomResourceDefinition that stays, emptied, because the next lease is likely to
// want it too and a new one is slow to serve.
type keptDefinition struct {
	asked *unstructured.Unstructured
	// version is its resourceVersion when it was established. Any other means that a run changed it.
	version string
}

// define leaves exactly these definitions on the cluster, ready for use.
func (m *member) define(ctx context.Context, wanted []*unstructured.Unstructured) error {
	had := len(m.kept)
	maps.DeleteFunc(m.kept, func(_ string, kept keptDefinition) bool {
		return !slices.ContainsFunc(wanted, func(w *unstructured.Unstructured) bool { return reflect.DeepEqual(w, kept.asked) })
	})
	if len(m.kept) < had {
		if err := Await(ctx, "an earlier run's definitions to go", m.sweep); err != nil {
			return err
		}
	}
	missing := slices.DeleteFunc(slices.Clone(wanted), func(w *unstructured.Unstructured) bool { return m.kept[w.GetName()].asked != nil })
	for _, crd := range missing {
		if _, err := m.create(ctx, crd); err != nil {
			return fmt.Errorf("create %s %q: %w", crd.GetKind(), crd.GetName(), err)
		}
	}
	for _, crd := range missing {
		version, err := m.awaitDefinition(ctx, crd.GetName())
		if err != nil {
			return err
		}
		m.kept[crd.GetName()] = keptDefinition{asked: crd.DeepCopy(), version: version}
	}
	return nil
}

func (m *member) awaitDefinition(ctx context.Context, name string) (version string, err error) {
	ctx, refuse := context.WithCancelCause(ctx)
	defer refuse(nil)
	var crd *apiextensionsv1.CustomResourceDefinition
	err = Await(ctx, name+" to be established", func(ctx context.Context) (err error) {
		if crd, err = m.definition(ctx, name); err != nil {
			return err
		}
		if names := condition(crd, apiextensionsv1.NamesAccepted); names.Status == apiextensionsv1.ConditionFalse {
			refuse(errors.New(names.Message))
		}
		version, err = m.backdate(ctx, crd)
		return err
	})
	if err != nil {
		return "", err
	}
	return version, Await(ctx, name+" to be served", func(ctx context.Context) error { return m.served(ctx, crd) })
}

// backdate makes an established definition an old one. For five seconds after that moment the API server
// delays each create by two, for the sake of other API servers, of which there are none here.
func (m *member) backdate(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition) (version string, err error) {
	established := condition(crd, apiextensionsv1.Established)
	if established.Status != apiextensionsv1.ConditionTrue {
		return "", fmt.Errorf("its conditions are %v", crd.Status.Conditions)
	}
	established.LastTransitionTime = metav1.NewTime(crd.CreationTimestamp.Add(-time.Minute))
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(crd)
	if err != nil {
		return "", err
	}
	updated, err := m.dynamic.Resource(definitions).UpdateStatus(ctx, &unstructured.Unstructured{Object: content}, metav1.UpdateOptions{})
	if err != nil {
		return "", err
	}
	return updated.GetResourceVersion(), nil
}

// served returns nil once both forms of discovery list the resource and its watch cache is filled.
func (m *member) served(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition) error {
	resource, ok := resourceOf(crd)
	if !ok {
		return nil
	}
	if err := m.discover(); err != nil {
		return err
	}
	if _, err := m.mapper.KindFor(resource); err != nil {
		return err
	}
	list, err := m.typed.Discovery().ServerResourcesForGroupVersion(resource.GroupVersion().String())
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Resource }) {
		return errors.New("discovery does not list it")
	}
	// Until the cache is filled the answer is to come back in a second, which a client that retries would do.
	return m.typed.CoreV1().RESTClient().Get().AbsPath("/apis", resource.Group, resource.Version, resource.Resource).
		Param("resourceVersion", "0").MaxRetries(0).Do(ctx).Error()
}

func (m *member) definition(ctx context.Context, name string) (*apiextensionsv1.CustomResourceDefinition, error) {
	object, err := m.dynamic.Resource(definitions).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	return &crd, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &crd)
}

// customResources lists what the cluster's definitions serve, and stops keeping those that a run changed or deleted.
func (m *member) customResources(ctx context.Context) ([]schema.GroupVersionResource, error) {
	list, err := m.dynamic.Resource(definitions).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var resources []schema.GroupVersionResource
	versions := map[string]string{}
	for _, item := range list.Items {
		versions[item.GetName()] = item.GetResourceVersion()
		var crd apiextensionsv1.CustomResourceDefinition
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &crd); err != nil {
			return nil, err
		}
		if resource, ok := resourceOf(&crd); ok && m.baseline[ref{definitions, "", crd.Name}] == nil {
			resources = append(resources, resource)
		}
	}
	maps.DeleteFunc(m.kept, func(name string, kept keptDefinition) bool { return versions[name] != kept.version })
	return resources, nil
}

// resourceOf prefers the stored version, which needs no conversion by a webhook that may be gone.
func resourceOf(crd *apiextensionsv1.CustomResourceDefinition) (resource schema.GroupVersionResource, served bool) {
	for _, v := range crd.Spec.Versions {
		if v.Served && (v.Storage || resource.Empty()) {
			resource = schema.GroupVersionResource{Group: crd.Spec.Group, Version: v.Name, Resource: crd.Spec.Names.Plural}
		}
	}
	return resource, !resource.Empty() && condition(crd, apiextensionsv1.Established).Status == apiextensionsv1.ConditionTrue
}

// condition returns a pointer into crd, or to an empty condition.
func condition(crd *apiextensionsv1.CustomResourceDefinition, name apiextensionsv1.CustomResourceDefinitionConditionType) *apiextensionsv1.CustomResourceDefinitionCondition {
	for i := range crd.Status.Conditions {
		if crd.Status.Conditions[i].Type == name {
			return &crd.Status.Conditions[i]
		}
	}
	return &apiextensionsv1.CustomResourceDefinitionCondition{}
}
