package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
)

// The race itself is rare and needs kind, so this checks that its opening never exists.
func TestAResetGivesTheNamespaceControllerNoWork(t *testing.T) {
	r := newRig(t, startLite)
	lease := r.acquire(t, parse(t, "[{apiVersion: v1, kind: Namespace, metadata: {name: again}}]"))
	client := kubernetes.NewForConfigOrDie(lease.Access().Admin).CoreV1().Namespaces()
	changes, err := client.Watch(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=again"})
	require.NoError(t, err)
	defer changes.Stop()
	require.Equal(t, watch.Added, (<-changes.ResultChan()).Type)

	lease.Release()
	r.acquire(t, nil)
	for event := range changes.ResultChan() {
		if namespace := event.Object.(*corev1.Namespace); namespace.DeletionTimestamp != nil {
			assert.Empty(t, namespace.Spec.Finalizers)
		}
		if event.Type == watch.Deleted {
			return
		}
	}
	t.Fatal("the namespace was not deleted")
}
