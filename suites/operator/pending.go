package operator

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// pendingWork describes something that the cluster's own controllers have yet to do, or returns "".
// A namespace may be waiting for them or for the operator, so the caller says whether that counts.
func (d *driver) pendingWork(namespaces bool) string {
	objects, _ := d.mirror.touched()
	var all []string
	for _, o := range objects {
		if work := pendingFor(o); work != "" && (namespaces || o.id().Resource != "namespaces") {
			all = append(all, o.id().String()+" "+work)
		}
	}
	switch {
	case len(all) == 0:
		return ""
	case d.controlled:
		return slices.Min(all)
	default:
		return slices.Min(all) + ", and this cluster has no controller manager or kubelet"
	}
}

// pendingFor says what an object waits for a controller or a kubelet to do.
func pendingFor(o sighting) string {
	number := func(path ...string) int64 {
		n, _, _ := unstructured.NestedInt64(o.Object, path...)
		return n
	}
	phase, _, _ := unstructured.NestedString(o.Object, "status", "phase")
	deleted, unseen := o.GetDeletionTimestamp() != nil, number("status", "observedGeneration") < o.GetGeneration()
	// A namespace or a pod is held by more than its finalizers.
	if deleted && (len(o.GetFinalizers()) == 0 || slices.ContainsFunc(o.GetFinalizers(), ofTheControlPlane)) {
		return "is being deleted"
	}
	switch o.id().Resource {
	case "pods":
		return when(phase != "Succeeded" && phase != "Failed" && !o.has("Ready"), "is not ready")
	case "deployments.apps", "statefulsets.apps", "replicasets.apps":
		want := number("spec", "replicas")
		return when(unseen || number("status", "replicas") != want || number("status", "readyReplicas") != want,
			"has not rolled out")
	case "daemonsets.apps":
		return when(unseen || number("status", "numberReady") != number("status", "desiredNumberScheduled"),
			"has not rolled out")
	case "jobs.batch":
		return when(!o.has("Complete") && !o.has("Failed") && !o.has("Suspended"), "has not finished")
	case "persistentvolumeclaims":
		return when(phase == "Pending", "is not bound")
	default:
		return ""
	}
}

func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

// ofTheControlPlane leaves out the garbage collector's finalizers, which wait only for other objects.
func ofTheControlPlane(finalizer string) bool {
	return strings.HasPrefix(finalizer, "kubernetes.io/") || finalizer == "batch.kubernetes.io/job-tracking"
}

// has reports whether one of the object's conditions is True.
func (s *sighting) has(condition string) bool {
	conditions, _, _ := unstructured.NestedSlice(s.Object, "status", "conditions")
	return slices.ContainsFunc(conditions, func(item any) bool {
		c, _ := item.(map[string]any)
		return c["type"] == condition && c["status"] == "True"
	})
}
