package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The provisioner's pod comes after the baseline is taken, and would come again each time that a reset deleted it.
func TestTheVolumeProvisionerOfKindestNodeStays(t *testing.T) {
	pod := ref{corev1.SchemeGroupVersion.WithResource("pods"), "local-path-storage", "local-path-provisioner-abc"}
	by := func(manager string) *metav1.ObjectMeta {
		return &metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{{Manager: manager}}}
	}
	kindest := &member{baseline: map[ref]*unstructured.Unstructured{{namespaces, "", pod.namespace}: {}}}
	assert.True(t, kindest.belongs(pod, by("kube-controller-manager")))
	assert.False(t, kindest.belongs(pod, by("an-operator")))
	assert.False(t, (&member{}).belongs(pod, by("kube-controller-manager")), "a run made that namespace")
}
