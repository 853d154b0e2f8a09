package operator

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

// standIns do what an operator counts on the rest of a cluster for.
type standIns struct {
	collector, pods, workloads, namespaces bool

	client dynamic.Interface
	kinds  *kinds
	mirror *mirror
	// handled holds the resource version of each object at which there is nothing more to do for it.
	handled map[types.UID]string
	// remaining holds, for each namespace that is being deleted, the resources that still had objects in it.
	remaining map[types.UID][]schema.GroupVersionResource
}

// act makes one pass. What fails is tried again at the next, and the error only keeps the cluster from counting as quiet.
func (s *standIns) act(ctx context.Context) (failed error) {
	objects, living := s.mirror.touched()
	for _, o := range objects {
		if s.handled[o.GetUID()] == o.GetResourceVersion() {
			continue
		}
		acted, err := s.tend(ctx, o, objects, living)
		if acted && (err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err)) {
			s.handled[o.GetUID()] = o.GetResourceVersion()
		} else if err != nil {
			failed = fmt.Errorf("standing in for the cluster on %s: %w", o.id(), err)
		}
	}
	return failed
}

func (s *standIns) tend(ctx context.Context, o sighting, all []sighting, living map[string]id) (acted bool, err error) {
	if o.GetDeletionTimestamp() != nil {
		// A pod's deletion is only begun if the pod has a node, or if the client that asked for it died meanwhile.
		if s.pods && o.id().Resource == "pods" && len(o.GetFinalizers()) == 0 {
			return true, s.of(o).Delete(ctx, o.GetName(), metav1.DeleteOptions{GracePeriodSeconds: new(int64), Preconditions: &metav1.Preconditions{UID: new(o.GetUID())}})
		}
		if s.namespaces && o.id().Resource == "namespaces" {
			return s.empty(ctx, o)
		}
		if !s.collector {
			return false, nil
		}
		return s.finalize(ctx, o, all)
	}
	if s.collector && len(o.GetOwnerReferences()) > 0 {
		if owned, err := s.owned(ctx, o, living); err != nil {
			return false, err
		} else if !owned {
			return true, s.delete(ctx, o)
		}
	}
	status := s.statusFor(o)
	if status == nil {
		return false, nil
	}
	changed := o.DeepCopy()
	changed.Object["status"] = status
	_, err = s.of(o).UpdateStatus(ctx, changed, metav1.UpdateOptions{})
	return true, err
}

func (s *standIns) of(o sighting) dynamic.ResourceInterface {
	return s.client.Resource(o.resource).Namespace(o.GetNamespace())
}

func (s *standIns) delete(ctx context.Context, o sighting) error {
	return s.of(o).Delete(ctx, o.GetName(), metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: new(o.GetUID()), ResourceVersion: new(o.GetResourceVersion())},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
}

// owned asks the API server about an owner that the mirror lacks, since the mirror may be behind.
func (s *standIns) owned(ctx context.Context, o sighting, living map[string]id) (bool, error) {
	for _, owner := range o.GetOwnerReferences() {
		if _, ok := living[string(owner.UID)]; ok {
			return true, nil
		}
		kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)
		place, err := s.kinds.locate(ctx, Ref{Kind: kind.GroupKind().String(), Name: owner.Name, Namespace: o.GetNamespace()}, kind.Version)
		if meta.IsNoMatchError(err) {
			return true, nil
		} else if err != nil {
			return false, err
		}
		s.mirror.follow(place.resource, place.namespace)
		found, err := place.in(s.client).Get(ctx, owner.Name, metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return false, err
		} else if err == nil && found.GetUID() == owner.UID {
			return true, nil
		}
	}
	return false, nil
}

// finalize serves a deletion in the foreground, or one that orphans.
func (s *standIns) finalize(ctx context.Context, o sighting, all []sighting) (acted bool, err error) {
	orphan := slices.Contains(o.GetFinalizers(), metav1.FinalizerOrphanDependents)
	if !orphan && !slices.Contains(o.GetFinalizers(), metav1.FinalizerDeleteDependents) {
		return false, nil
	}
	isOwner := func(ref metav1.OwnerReference) bool { return ref.UID == o.GetUID() }
	blocked := false
	for _, child := range all {
		refs := child.GetOwnerReferences()
		i := slices.IndexFunc(refs, isOwner)
		if i < 0 {
			continue
		}
		blocked = blocked || orphan || refs[i].BlockOwnerDeletion != nil && *refs[i].BlockOwnerDeletion
		if orphan || len(refs) > 1 {
			freed := child.DeepCopy()
			freed.SetOwnerReferences(slices.DeleteFunc(refs, isOwner))
			_, err = s.of(child).Update(ctx, freed, metav1.UpdateOptions{})
		} else if child.GetDeletionTimestamp() == nil {
			err = s.delete(ctx, child)
		}
		if err != nil {
			return false, err
		}
	}
	if blocked {
		return false, nil
	}
	done := o.DeepCopy()
	done.SetFinalizers(slices.DeleteFunc(done.GetFinalizers(), func(name string) bool {
		return name == metav1.FinalizerOrphanDependents || name == metav1.FinalizerDeleteDependents
	}))
	_, err = s.of(o).Update(ctx, done, metav1.UpdateOptions{})
	return true, err
}

// statusFor returns the status of a pod that runs or a workload that has rolled out, or nil if none is due.
func (s *standIns) statusFor(o sighting) map[string]any {
	conditions := func(types ...string) (list []any) {
		for _, t := range types {
			list = append(list, map[string]any{"type": t, "status": "True", "lastTransitionTime": time.Now().UTC().Format(time.RFC3339)})
		}
		return list
	}
	resource := o.id().Resource
	gates, _, _ := unstructured.NestedSlice(o.Object, "spec", "schedulingGates")
	if phase, _, _ := unstructured.NestedString(o.Object, "status", "phase"); s.pods && resource == "pods" && phase == "Pending" && len(gates) == 0 {
		status, _, _ := unstructured.NestedMap(o.Object, "status")
		status["phase"], status["conditions"] = "Running", conditions("PodScheduled", "Initialized", "ContainersReady", "Ready")
		return status
	}
	observed, _, _ := unstructured.NestedInt64(o.Object, "status", "observedGeneration")
	if !s.workloads || resource != "deployments.apps" && resource != "statefulsets.apps" || observed == o.GetGeneration() {
		return nil
	}
	n, _, _ := unstructured.NestedInt64(o.Object, "spec", "replicas")
	status := map[string]any{"observedGeneration": o.GetGeneration(), "replicas": n, "readyReplicas": n, "availableReplicas": n, "updatedReplicas": n}
	if resource == "deployments.apps" {
		status["conditions"] = conditions("Available", "Progressing")
	} else {
		status["currentReplicas"] = n
	}
	return status
}
