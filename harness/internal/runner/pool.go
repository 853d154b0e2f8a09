package runner

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/aftershock/aftershock/harness/internal/catalog"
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
		images, err := lite.Prepare(ctx, r.store)
		if err != nil {
			return nil, err
		}
		start = func(ctx context.Context) (cluster.Cluster, error) { return lite.Start(ctx, r.engine, images) }
	}
	return cluster.NewPool(r.clusters(), r.engine.Cores, func(ctx context.Context) (cluster.Cluster, error) {
		began := time.Now()
		r.options.Status("cluster", "starting a "+r.options.Cluster+" cluster")
		defer r.options.Status("cluster", "")
		c, err := start(ctx)
		if err != nil {
			return nil, err
		}
		r.say("started a %s cluster in %.1fs", r.options.Cluster, time.Since(began).Seconds())
		return testbedCluster{Cluster: c, runner: r}, nil
	}), nil
}

// WarmUp starts clusters before runs ask for them, until stop is called. Call it after Prepare.
func (r *Runner) WarmUp(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var filling sync.WaitGroup
	r.mu.Lock()
	defer r.mu.Unlock()
	if pool := r.pool; pool != nil {
		filling.Go(func() { pool.Fill(ctx) })
	}
	return func() {
		cancel()
		filling.Wait()
	}
}

// A testbedCluster takes the idle testbeds on its network with it when it goes.
type testbedCluster struct {
	cluster.Cluster
	runner *Runner
}

func (c testbedCluster) Close(ctx context.Context) error {
	return errors.Join(c.runner.testbeds.Leave(ctx, c.runner.engine, c.Access().Network), c.Cluster.Close(ctx))
}

func objects(t *target.Target) []*unstructured.Unstructured {
	var all []*unstructured.Unstructured
	for _, o := range t.Private.Objects {
		all = append(all, (&unstructured.Unstructured{Object: o}).DeepCopy())
	}
	return all
}

// PrepareAll gets the images of the subjects and, if one needs a cluster, of that kind, or of both for "".
// It starts nothing.
func PrepareAll(ctx context.Context, progress io.Writer, subjects []*catalog.Subject, cluster string) (err error) {
	r := New(Options{Cluster: cluster, Progress: progress})
	defer func() { err = errors.Join(err, r.Close(ctx)) }()
	for _, s := range subjects {
		if err := r.Prepare(ctx, s); err != nil {
			return err
		}
	}
	if r.pool != nil && cluster == "" {
		_, err = r.store.ControlPlane(ctx)
	}
	return err
}
