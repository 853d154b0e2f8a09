// Package kind runs a one-node Kubernetes cluster through sigs.k8s.io/kind.
package kind

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/aftershock/aftershock/harness/internal/cluster"
	"github.com/aftershock/aftershock/harness/internal/cluster/etcd"
	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/harness/internal/image"
	"github.com/aftershock/aftershock/harness/internal/pki"
)

const (
	apiPort  = 6443
	etcdPort = 2379
	// startTimeout is longer than kubeadm's own four minutes, whose error says more.
	startTimeout = 6 * time.Minute
)

type kindCluster struct {
	*cluster.Faults
	node *engine.Container
}

// Start creates a cluster that belongs to e, and returns once its API server and controller manager work.
// It neither reads nor writes the user's kubeconfig. If it fails, or ctx ends, the node is removed.
func Start(ctx context.Context, e *engine.Engine, nodeImage image.Node) (cluster.Cluster, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	name := e.Name("kind")
	node := e.Container(name + "-control-plane")
	err := create(ctx, e, name, node, nodeImage)
	var c *kindCluster
	if err == nil {
		c, err = attach(ctx, node)
	}
	if err != nil {
		err = fmt.Errorf("start a kind cluster from %s: %w%s", nodeImage.Ref, err, lastWords(ctx, e, node))
		return nil, errors.Join(err, node.Remove(context.WithoutCancel(ctx)))
	}
	return c, nil
}

// Close implements cluster.Cluster.
func (c *kindCluster) Close(ctx context.Context) error {
	return c.node.Remove(ctx)
}

// attach connects to the cluster that kind made on node, and checks it: kind does not.
func attach(ctx context.Context, node *engine.Container) (*kindCluster, error) {
	access, err := accessTo(ctx, node)
	if err != nil {
		return nil, err
	}
	client, err := kubernetes.NewForConfig(access.Admin)
	if err != nil {
		return nil, err
	}
	store, err := etcdOf(ctx, node)
	if err != nil {
		return nil, err
	}
	plane := &controlPlane{node: node, client: client, etcd: store}
	if err := plane.install(ctx); err != nil {
		return nil, err
	}
	if err := plane.awaitAPIServer(ctx); err != nil {
		return nil, err
	}
	err = cluster.Await(ctx, "the controller manager to make the default service account", func(ctx context.Context) error {
		_, err := client.CoreV1().ServiceAccounts(corev1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
	if err != nil {
		return nil, err
	}
	faults, err := cluster.NewFaults(access, plane)
	return &kindCluster{Faults: faults, node: node}, err
}

func accessTo(ctx context.Context, node *engine.Container) (cluster.Access, error) {
	ca, err := authority(ctx, node, "/etc/kubernetes/pki")
	if err != nil {
		return cluster.Access{}, err
	}
	published, err := node.Published(ctx, apiPort)
	if err != nil {
		return cluster.Access{}, err
	}
	info, err := node.Inspect(ctx)
	if err != nil {
		return cluster.Access{}, err
	}
	for network, endpoint := range info.NetworkSettings.Networks {
		return cluster.NewAccess(ca, published, network, net.JoinHostPort(endpoint.IPAddress.String(), strconv.Itoa(apiPort)))
	}
	return cluster.Access{}, fmt.Errorf("%s is on no network", node.Name)
}

func etcdOf(ctx context.Context, node *engine.Container) (*etcd.Client, error) {
	ca, err := authority(ctx, node, "/etc/kubernetes/pki/etcd")
	if err != nil {
		return nil, err
	}
	published, err := node.Published(ctx, etcdPort)
	if err != nil {
		return nil, err
	}
	return etcd.NewClient(published, ca)
}

// authority loads the certificate authority that kubeadm made in dir.
func authority(ctx context.Context, node *engine.Container, dir string) (*pki.Authority, error) {
	cert, certErr := node.Exec(ctx, "cat", path.Join(dir, "ca.crt"))
	key, keyErr := node.Exec(ctx, "cat", path.Join(dir, "ca.key"))
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}
	return pki.LoadAuthority(cert, key)
}
