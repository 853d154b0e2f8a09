package cache

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/aftershock/aftershock/suites/internal/faults"
)

func (d *driver) create(ctx context.Context, s Create) error {
	u := &unstructured.Unstructured{}
	u.SetAPIVersion("v1")
	u.SetName(s.Name)
	u.SetAnnotations(map[string]string{valueKey: d.nextValue()})
	return d.change(ctx, s.Resource, func(ctx context.Context) error {
		if s.Resource == nodes {
			return d.createNode(ctx, u)
		}
		u.SetKind("ConfigMap")
		u.Object["data"] = map[string]any{"owner": s.Name}
		_, err := resourceOf(d.admin, s.Resource).Create(ctx, u, metav1.CreateOptions{})
		return err
	})
}

func (d *driver) update(ctx context.Context, s Update) error {
	return d.change(ctx, s.Resource, func(ctx context.Context) (err error) {
		for i := 0; i < max(s.Times, 1) && err == nil; i++ {
			_, err = resourceOf(d.admin, s.Resource).Patch(ctx, s.Name, types.MergePatchType, valuePatch(d.nextValue()), metav1.PatchOptions{})
		}
		return err
	})
}

func (d *driver) delete(ctx context.Context, s Delete) error {
	return d.change(ctx, s.Resource, func(ctx context.Context) error {
		return resourceOf(d.admin, s.Resource).Delete(ctx, s.Name, metav1.DeleteOptions{})
	})
}

// change makes a change on the API server and waits until the history shows it. A failure that the order of the
// steps explains is recorded and is no error, since a generator or a shrinker may give any order.
func (d *driver) change(ctx context.Context, resource string, write func(context.Context) error) error {
	if faults.Outage(d.world) {
		d.world.Record(clusterLane, refusal{Error: "the API server is stopped"})
		return nil
	}
	bounded, cancel := context.WithTimeout(ctx, clusterWait)
	defer cancel()
	switch err := write(bounded); {
	case apierrors.IsNotFound(err), apierrors.IsAlreadyExists(err):
		d.world.Record(clusterLane, refusal{Error: err.Error()})
		return nil
	case err != nil:
		return fmt.Errorf("changing %s on the API server: %w", resource, err)
	}
	return d.followers[resource].await(ctx)
}
