package runner

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/aftershock/aftershock/harness/internal/cluster"
	"github.com/aftershock/aftershock/harness/internal/cluster/kind"
	"github.com/aftershock/aftershock/harness/internal/cluster/lite"
	"github.com/aftershock/aftershock/harness/internal/target"
)

// newPool gets the images of the chosen kind of cluster. The pool starts clusters as runs ask for them.
func (r *Runner) newPool(ctx context.Context) (*cluster.Pool, error) {
	var start func(context.Context) (cluster.Cluster, error)
	if r.options.Cluster == Kind {
		node, err := r.store.Node(ctx)
		if err != nil {
			return nil, err
		}
		start = func(ctx context.Context) (cluster.Cluster, error) { return kind.Start(ctx, r.engine, node) }
	} else {
		plane, err := r.store.ControlPlane(ctx)
		if err != nil {
			return nil, err
		}
		images := lite.Images{Etcd: plane.Etcd.Ref, APIServer: plane.APIServer.Ref}
		start = func(ctx context.Context) (cluster.Cluster, error) { return lite.Start(ctx, r.engine, images) }
	}
	return cluster.NewPool(r.clusters(), func(ctx context.Context) (cluster.Cluster, error) {
		began := time.Now()
		r.options.Status("cluster", "starting a "+r.options.Cluster+" cluster")
		defer r.options.Status("cluster", "")
		c, err := start(ctx)
		if err == nil {
			r.say("started a %s cluster in %.1fs", r.options.Cluster, time.Since(began).Seconds())
		}
		return c, err
	}), nil
}

func objects(t *target.Target) []*unstructured.Unstructured {
	var all []*unstructured.Unstructured
	for _, o := range t.Objects {
		all = append(all, (&unstructured.Unstructured{Object: o}).DeepCopy())
	}
	return all
}
