package operator

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
)

// empty does what the namespace controller does with a namespace that has been deleted: it
// deletes all that is in it, and lets it go once the finalizers of those have let them go.
func (s *standIns) empty(ctx context.Context, namespace sighting) (acted bool, err error) {
	finalizers, _, _ := unstructured.NestedStringSlice(namespace.Object, "spec", "finalizers")
	if !slices.Contains(finalizers, "kubernetes") {
		return false, nil
	}
	// While the resources of the last pass still hold objects, the others need not be looked at.
	uid, name := namespace.GetUID(), namespace.GetName()
	left, err := s.deleteAll(ctx, name, s.remaining[uid])
	if err == nil && len(left) == 0 {
		if left, err = s.namespaced(ctx); err == nil {
			left, err = s.deleteAll(ctx, name, left)
		}
	}
	if s.remaining[uid] = left; err != nil || len(left) > 0 {
		return false, err
	}
	done := namespace.DeepCopy()
	finalizers = slices.DeleteFunc(finalizers, func(name string) bool { return name == "kubernetes" })
	if err := unstructured.SetNestedStringSlice(done.Object, finalizers, "spec", "finalizers"); err != nil {
		return false, err
	}
	_, err = s.of(namespace).Update(ctx, done, metav1.UpdateOptions{}, "finalize")
	return true, err
}

// namespaced returns the resources whose objects go with their namespace.
func (s *standIns) namespaced(ctx context.Context) ([]schema.GroupVersionResource, error) {
	lists, err := s.kinds.discovery.ServerPreferredNamespacedResourcesWithContext(ctx)
	if err != nil {
		return nil, err
	}
	lists = discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, lists)
	set, err := discovery.GroupVersionResources(lists)
	var resources []schema.GroupVersionResource
	for resource := range set {
		resources = append(resources, resource)
	}
	return resources, err
}

// deleteAll returns those of the resources that had objects in the namespace.
func (s *standIns) deleteAll(
	ctx context.Context, namespace string, resources []schema.GroupVersionResource,
) (had []schema.GroupVersionResource, failed error) {
	options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	for _, resource := range resources {
		client := s.client.Resource(resource).Namespace(namespace)
		list, err := client.List(ctx, metav1.ListOptions{})
		if err != nil || len(list.Items) == 0 {
			failed = errors.Join(failed, ignoreNotFound(err))
			continue
		}
		had = append(had, resource)
		for _, o := range list.Items {
			if o.GetDeletionTimestamp() == nil {
				failed = errors.Join(failed, ignoreNotFound(client.Delete(ctx, o.GetName(), options)))
			}
		}
	}
	return had, failed
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
