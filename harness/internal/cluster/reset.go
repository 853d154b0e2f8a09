package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// resetTimeout is how long a cluster gets to become clean before a new one is the better buy.
const resetTimeout = 45 * time.Second

// storageNamespace holds the volume provisioner of kindest/node.
const storageNamespace = "local-path-storage"

var kindNode = regexp.MustCompile(`^aftershock-.*-control-plane$`)

// reset leaves the API server running and the cluster as it started, but for the kept definitions.
func (m *member) reset(ctx context.Context) error {
	if err := m.cluster.ResetClock(ctx); err != nil {
		return err
	}
	if _, err := m.cluster.StartAPIServer(ctx); err != nil || !m.dirty {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, resetTimeout)
	defer cancel()
	if err := Await(ctx, "the cluster to be as it started", m.sweep); err != nil {
		return err
	}
	m.dirty = false
	return nil
}

// sweep undoes what it finds of a run. It returns nil only if it found nothing, or just empty namespaces.
func (m *member) sweep(ctx context.Context) error {
	present, err := m.list(ctx)
	if err != nil {
		return err
	}
	extra := maps.Clone(present)
	maps.DeleteFunc(extra, m.belongs)

	// Webhooks go first, since they would refuse the rest. A namespace that is being deleted takes no new
	// objects. A definition goes after its objects, whose finalizers would hold it.
	var errs []error
	for stage := range 4 {
		errs = append(errs, each(extra, func(r ref, object *metav1.ObjectMeta) error {
			if stageOf(r) != stage {
				return nil
			}
			return m.remove(ctx, r, object)
		}))
	}
	repaired, err := m.repair(ctx, present)
	if err := errors.Join(append(errs, err)...); err != nil {
		return err
	}
	if repaired != nil {
		return fmt.Errorf("%s was not as it started", repaired)
	}
	for r, object := range extra {
		if r.resource != namespaces || object.DeletionTimestamp == nil {
			return fmt.Errorf("%s was still there", r)
		}
	}
	return each(extra, func(r ref, _ *metav1.ObjectMeta) error { return m.finalize(ctx, r.name) })
}

func stageOf(r ref) int {
	switch {
	case intercepts(r.resource.Group):
		return 0
	case r.resource == namespaces:
		return 1
	case r.resource == definitions:
		return 3
	default:
		return 2
	}
}

func each(all objects, do func(ref, *metav1.ObjectMeta) error) error {
	var group errgroup.Group
	group.SetLimit(16)
	for r, object := range all {
		group.Go(func() error {
			if err := do(r, object); err != nil && !apierrors.IsNotFound(err) {
				return fmt.Errorf("remove %s: %w", r, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// remove deletes an object without waiting for any controller or kubelet.
func (m *member) remove(ctx context.Context, r ref, object *metav1.ObjectMeta) error {
	client := m.metadata.Resource(r.resource).Namespace(r.namespace)
	if len(object.Finalizers) > 0 {
		if _, err := client.Patch(ctx, r.name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{}); err != nil {
			return err
		}
	}
	if r.resource == namespaces {
		if object.DeletionTimestamp != nil {
			return nil
		}
		// The namespace controller empties, by name and over seconds, one that it finds
		// terminating with its finalizer on. That would hit the next run's namespace.
		if err := m.dropFinalizers(ctx, r.name); err != nil {
			return err
		}
	}
	return client.Delete(ctx, r.name, metav1.DeleteOptions{GracePeriodSeconds: new(int64), PropagationPolicy: new(metav1.DeletePropagationBackground)})
}

func (m *member) dropFinalizers(ctx context.Context, name string) error {
	client := m.typed.CoreV1().Namespaces()
	namespace, err := client.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	namespace.Spec = corev1.NamespaceSpec{}
	_, err = client.Finalize(ctx, namespace, metav1.UpdateOptions{})
	return err
}

// finalize ends an emptied namespace, as the namespace controller would five seconds later.
func (m *member) finalize(ctx context.Context, name string) error {
	if err := m.dropFinalizers(ctx, name); err != nil {
		return err
	}
	if _, err := m.typed.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{}); err != nil {
		return err
	}
	return errors.New("it outlived its finalizers")
}

// belongs reports whether an object stays through a reset.
func (m *member) belongs(r ref, object *metav1.ObjectMeta) bool {
	switch {
	case m.baseline[r] != nil:
		// One that is being deleted is seen off, and then made again.
		return object.DeletionTimestamp == nil
	case r.resource == definitions:
		return m.kept[r.name].asked != nil
	case m.given[r]:
		return false
	case kindNode.MatchString(r.name) && slices.Contains([]string{"nodes", "csinodes", "leases"}, r.resource.Resource):
		// Its kubelet may register after the baseline is taken, and does so only once.
		return true
	case r.resource.Resource == "apiservices":
		return object.Labels["kube-aggregator.kubernetes.io/automanaged"] != ""
	case r.resource.Resource == "serviceaccounts" && r.name == "default", r.resource.Resource == "configmaps" && r.name == "kube-root-ca.crt":
		return m.baseline[ref{namespaces, "", r.namespace}] != nil
	case r.namespace == metav1.NamespaceSystem,
		r.namespace == storageNamespace && m.baseline[ref{namespaces, "", r.namespace}] != nil:
		// The control plane adds pods, leases and its controllers' accounts as it goes.
		// An object with no content, such as those accounts, does not say who wrote it.
		if len(object.ManagedFields) == 0 {
			return r.resource.Resource == "serviceaccounts"
		}
		return !slices.ContainsFunc(object.ManagedFields, byARun)
	default:
		// The API server makes some of its own objects a moment after it is ready, and removes a service's address with the service.
		return len(object.ManagedFields) > 0 && !slices.ContainsFunc(object.ManagedFields, notByTheAPIServer) &&
			(r.namespace == "" || m.baseline[ref{namespaces, "", r.namespace}] != nil)
	}
}
