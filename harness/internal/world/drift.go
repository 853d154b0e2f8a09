package world

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/harness/suite"
	"github.com/aftershock/aftershock/internal/linkapi"
)

// A child is an object that has an owner.
type child struct {
	*unstructured.Unstructured
	resource schema.GroupVersionResource
	client   dynamic.ResourceInterface
}

// path is how a fault's record names it.
func (c child) path() string {
	return path.Join(c.resource.GroupResource().String(), c.GetNamespace(), c.GetName())
}

func (in *injector) deleteChild(ctx context.Context, s step.DeleteChild) error {
	return in.drift(ctx, s.Verb(), s.Link, func(f *fault, all []child) error {
		c, found := pickChild(all, s.ChildMatch)
		if !found {
			return nil
		}
		err := c.client.Delete(ctx, c.GetName(), metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
		if err == nil {
			f.bit("deleted "+c.path(), c.family(all)...)
		}
		return err
	})
}

func (in *injector) editChild(ctx context.Context, s step.EditChild) error {
	return in.drift(ctx, s.Verb(), s.Link, func(f *fault, all []child) error {
		editOf := child.usualEdit
		if s.Merge != nil {
			editOf = func(child) map[string]any { return s.Merge }
		}
		c, found := pickChild(slices.DeleteFunc(all, func(c child) bool { return editOf(c) == nil }), s.ChildMatch)
		if !found {
			return nil
		}
		patch, err := json.Marshal(editOf(c))
		if err != nil {
			return err
		}
		edited, err := c.client.Patch(ctx, c.GetName(), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "drift"})
		// A patch that the API server refuses is quoted in its error, and may hold a secret.
		if apierrors.IsInvalid(err) && s.Merge != nil {
			return fmt.Errorf("the API server refuses the edit of %s as invalid; correct merge", c.path())
		} else if apierrors.IsInvalid(err) {
			return nil // It is immutable, or at its limit.
		}
		if err == nil && edited.GetResourceVersion() != c.GetResourceVersion() {
			f.bit("edited "+c.path(), c.path())
		}
		return err
	})
}

// drift records a fault that is over at once, though its change stays. A child that has gone meanwhile is no error.
func (in *injector) drift(ctx context.Context, verb, link string, change func(*fault, []child) error) error {
	if _, err := in.routesToAPIServer(ctx, link); err != nil {
		return err
	}
	if err := in.proxy.drain(ctx); err != nil {
		return err
	}
	client, err := dynamic.NewForConfig(in.controlPlane.cluster.Access().Admin)
	if err != nil {
		return err
	}
	var all []child
	for resource := range written(in.history(), link) {
		list, err := client.Resource(resource).List(ctx, metav1.ListOptions{})
		if apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err) {
			continue
		} else if err != nil {
			return err
		}
		for _, o := range list.Items {
			if len(o.GetOwnerReferences()) > 0 && o.GetDeletionTimestamp() == nil {
				all = append(all, child{&o, resource, client.Resource(resource).Namespace(o.GetNamespace())})
			}
		}
	}
	f := in.faults.inject(suite.APIServer, history.Fault{Verb: verb})
	defer f.heal("")
	if err := change(f, all); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// written returns the resources in which objects may have been made over a link.
func written(h *history.History, link string) map[schema.GroupVersionResource]bool {
	resources := map[schema.GroupVersionResource]bool{}
	for _, e := range history.All[history.Request](h) {
		q := e.Value
		// An apply is a patch.
		makes := (q.Verb == "create" || q.Verb == "patch") && q.Subresource == "" && linkapi.Accepted(q.Status)
		if q.Link != link || !makes || q.Resource == "events" || q.Resource == "leases" {
			continue
		}
		if parts := strings.Split(q.Path, "/"); parts[1] == "api" {
			resources[schema.GroupVersionResource{Version: parts[2], Resource: q.Resource}] = true
		} else {
			resources[schema.GroupVersionResource{Group: parts[2], Version: parts[3], Resource: q.Resource}] = true
		}
	}
	return resources
}

// pickChild counts in an order that is the same in every run, whatever names the API server has made up.
func pickChild(all []child, m step.ChildMatch) (child, bool) {
	fits := func(want string, names ...string) bool { return want == "" || slices.Contains(names, want) }
	matches := slices.DeleteFunc(slices.Clone(all), func(c child) bool {
		return !fits(m.Resource, c.resource.Resource, c.resource.GroupResource().String()) ||
			!fits(m.Namespace, c.GetNamespace()) || !fits(m.Object, c.GetName(), c.GetGenerateName())
	})
	if len(matches) == 0 {
		return child{}, false
	}
	slices.SortFunc(matches, func(a, b child) int {
		return cmp.Or(strings.Compare(b.GetGenerateName(), a.GetGenerateName()), strings.Compare(a.path(), b.path()))
	})
	return matches[max(m.Nth-1, 0)%len(matches)], true
}

// family returns the paths of the child and of all that the garbage collector takes with it.
func (c child) family(all []child) []string {
	paths := []string{c.path()}
	others := slices.DeleteFunc(slices.Clone(all), func(other child) bool { return other.GetUID() == c.GetUID() })
	for _, other := range others {
		if slices.ContainsFunc(other.GetOwnerReferences(), func(o metav1.OwnerReference) bool { return o.UID == c.GetUID() }) {
			paths = append(paths, other.family(others)...)
		}
	}
	return paths
}

// usualEdit returns a change that an owner can undo, or nil. It could not bring back the value of a Secret.
func (c child) usualEdit() map[string]any {
	if replicas, found, _ := unstructured.NestedInt64(c.Object, "spec", "replicas"); found {
		return map[string]any{"spec": map[string]any{"replicas": replicas + 1}}
	}
	if data, _, _ := unstructured.NestedStringMap(c.Object, "data"); len(data) > 0 && c.GetKind() == "ConfigMap" {
		key := slices.Min(slices.Collect(maps.Keys(data)))
		return map[string]any{"data": map[string]any{key: data[key] + "-edited"}}
	}
	return nil
}
