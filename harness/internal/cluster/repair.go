package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// repairManager is the field manager of the writes that undo a run's.
const repairManager = "aftershock-reset"

// transient lists resources whose objects the control plane removes or makes again by itself.
var transient = []string{"events", "pods", "leases", "endpoints", "endpointslices", "ipaddresses", "certificatesigningrequests"}

// repair puts back the cluster's own objects that a run deleted or wrote to, and returns one of them, if any.
func (m *member) repair(ctx context.Context, present objects) (repaired *ref, err error) {
	for r, original := range m.baseline {
		current := present[r]
		if slices.Contains(transient, r.resource.Resource) || current != nil && !edited(original, current) {
			continue
		}
		repaired = &r
		if failure := m.putBack(ctx, r, original.DeepCopy()); failure != nil {
			err = fmt.Errorf("put back %s: %w", r, failure)
		}
	}
	return repaired, err
}

func (m *member) putBack(ctx context.Context, r ref, object *unstructured.Unstructured) error {
	client := m.dynamic.Resource(r.resource).Namespace(r.namespace)
	current, err := client.Get(ctx, r.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		object.SetUID("")
		object.SetResourceVersion("")
		_, err = client.Create(ctx, object, metav1.CreateOptions{FieldManager: repairManager})
		return err
	} else if err != nil {
		return err
	}
	object.SetUID(current.GetUID())
	object.SetResourceVersion(current.GetResourceVersion())
	if len(object.GetManagedFields()) == 0 {
		// No list would mean to keep the present one.
		object.SetManagedFields([]metav1.ManagedFieldsEntry{{}})
	}
	if spec, ok := object.Object["spec"].(map[string]any); ok && r.resource.Resource == "nodes" {
		// These may have been assigned after the baseline was taken, and can never change.
		for _, field := range []string{"podCIDR", "podCIDRs"} {
			spec[field], _, _ = unstructured.NestedFieldNoCopy(current.Object, "spec", field)
		}
	}
	_, err = client.Update(ctx, object, metav1.UpdateOptions{FieldManager: repairManager})
	return err
}

// edited reports whether the object has a writer that it did not start with, and that is no part of the
// control plane. Versions cannot tell, because the control plane goes on writing to its own objects.
func edited(original *unstructured.Unstructured, current *metav1.ObjectMeta) bool {
	if current.ResourceVersion == original.GetResourceVersion() {
		return false
	}
	first := original.GetManagedFields()
	return slices.ContainsFunc(current.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return byARun(entry) && !slices.ContainsFunc(first, func(e metav1.ManagedFieldsEntry) bool { return e.Manager == entry.Manager })
	})
}

func byARun(entry metav1.ManagedFieldsEntry) bool {
	own := []string{repairManager, "kubelet", "kubeadm", "kube-controller-manager", "kube-scheduler", "clusterrole-aggregation-controller"}
	return notByTheAPIServer(entry) && !slices.Contains(own, entry.Manager)
}

func notByTheAPIServer(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager != "kube-apiserver" && !strings.HasPrefix(entry.Manager, "api-priority-and-fairness-")
}
