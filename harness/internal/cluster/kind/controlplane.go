package kind

import (
	"context"
	_ "embed"
	"errors"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/aftershock/aftershock/harness/internal/cluster"
	"github.com/aftershock/aftershock/harness/internal/cluster/etcd"
	"github.com/aftershock/aftershock/harness/internal/engine"
)

//go:embed controlplane.sh
var script []byte

const scriptPath = "/kind/controlplane.sh"

// controlPlane is the cluster.Machinery of a kind node, whose components are the kubelet's static pods.
type controlPlane struct {
	node   *engine.Container
	client kubernetes.Interface
	etcd   *etcd.Client
	// rewound is true from a restore until the kubelet has forgotten the versions that it saw before.
	rewound bool
}

func (p *controlPlane) install(ctx context.Context) error {
	if err := p.node.CopyIn(ctx, engine.File{Path: scriptPath, Data: script}); err != nil {
		return err
	}
	return p.do(ctx, "lay_bait")
}

// do calls a function of controlplane.sh in the node.
func (p *controlPlane) do(ctx context.Context, call ...string) error {
	_, err := p.node.Exec(ctx, append([]string{"sh", scriptPath}, call...)...)
	return err
}

// KillAPIServer also stops the API server's clients. Left running they would back off for up to a minute, into later runs.
func (p *controlPlane) KillAPIServer(ctx context.Context) error {
	err := cluster.Await(ctx, "the kubelet to hear from the API server", func(ctx context.Context) error { return p.do(ctx, "bait_taken") })
	if err != nil {
		return err
	}
	if err := p.do(ctx, "withdraw", "kube-apiserver", "kube-controller-manager", "kube-scheduler"); err != nil {
		return err
	}
	return p.awaitEnd(ctx, "kube-apiserver")
}

// LaunchAPIServer waits for the API server after all: the controller manager exits if it has to wait for long itself.
func (p *controlPlane) LaunchAPIServer(ctx context.Context) error {
	if err := p.do(ctx, "reinstate", "kube-apiserver"); err != nil {
		return err
	}
	if err := p.awaitAPIServer(ctx); err != nil {
		return err
	}
	if p.rewound {
		if err := p.do(ctx, "restart_kubelet"); err != nil {
			return err
		}
		p.rewound = false
	}
	return p.do(ctx, "reinstate", "kube-controller-manager", "kube-scheduler")
}

func (p *controlPlane) SaveEtcd(ctx context.Context) error { return p.do(ctx, "save_etcd") }

func (p *controlPlane) LoadEtcd(ctx context.Context) error {
	p.rewound = true
	if err := p.do(ctx, "withdraw", "etcd"); err != nil {
		return err
	}
	if err := p.awaitEnd(ctx, "etcd"); err != nil {
		return err
	}
	if err := p.do(ctx, "load_etcd"); err != nil {
		return err
	}
	return cluster.Await(ctx, "etcd to serve the snapshot", func(ctx context.Context) error {
		_, err := p.etcd.Revision(ctx)
		return err
	})
}

func (p *controlPlane) Etcd() *etcd.Client { return p.etcd }

func (p *controlPlane) SkipTime(context.Context, time.Duration) error {
	return errors.New("the clock of a kind cluster cannot be moved; use --cluster lite")
}

func (p *controlPlane) ResetClock(context.Context) (bool, error) { return false, nil }

func (p *controlPlane) awaitEnd(ctx context.Context, component string) error {
	return cluster.Await(ctx, "the kubelet to end the pod of "+component, func(ctx context.Context) error {
		return p.do(ctx, "finish_off", component)
	})
}

func (p *controlPlane) awaitAPIServer(ctx context.Context) error {
	return cluster.Await(ctx, "the API server to be ready", func(ctx context.Context) error {
		return p.client.CoreV1().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}
