// Package cluster is what the harness asks of a Kubernetes cluster, and the pool that leases clusters to runs.
package cluster

import (
	"context"
	"time"

	"k8s.io/client-go/rest"

	"github.com/aftershock/aftershock/harness/internal/cluster/etcd"
	"github.com/aftershock/aftershock/harness/internal/pki"
)

// ServerName is a name for which every API server's certificate is valid.
const ServerName = "kubernetes"

// Cluster is a running cluster of any kind.
type Cluster interface {
	ControlPlane
	// ResetClock takes the API server back to the true time. It may leave it stopped.
	ResetClock(ctx context.Context) error
	// EtcdKeys returns what the API server has stored.
	EtcdKeys(ctx context.Context) (etcd.Keys, error)
	// Close removes the cluster.
	Close(ctx context.Context) error
}

// ControlPlane is what a run may do with a cluster. A fault returns only once it is seen to have taken effect,
// with a sentence for the history that says what was seen. Faults are called one at a time.
type ControlPlane interface {
	// Access says how to reach the API server. It stays true through every fault.
	Access() Access
	// StopAPIServer kills the API server and keeps it down. If it is down already that is no error.
	StopAPIServer(ctx context.Context) (proof string, err error)
	// StartAPIServer returns once the API server is ready, at once if it is already.
	StartAPIServer(ctx context.Context) (proof string, err error)
	// SnapshotEtcd saves etcd's state, in place of any earlier snapshot.
	SnapshotEtcd(ctx context.Context) (proof string, err error)
	// RestoreEtcd takes etcd, and its revision, back to the snapshot. A running API server is restarted.
	RestoreEtcd(ctx context.Context) (proof string, err error)
	// CompactEtcd discards etcd's history, so that a watch from any version seen so far gets 410 Gone.
	// A running API server is restarted, since its watch cache would go on serving that history.
	CompactEtcd(ctx context.Context) (proof string, err error)
	// SkipTime moves the API server's clocks forwards, whether or not it is running.
	SkipTime(ctx context.Context, by time.Duration) (proof string, err error)
}

// Access is the way to a cluster's API server.
type Access struct {
	// Admin may do anything, from this process, with no client-side throttling. Copy it to change it.
	Admin *rest.Config
	// Network is the Docker network on which a container reaches the API server, at Address (host:port).
	Network, Address string
	// CA signed the API server's certificate, and the API server trusts the clients that it signs.
	CA *pki.Authority
}

// NewAccess returns the Access to an API server that this process reaches at published (host:port).
func NewAccess(ca *pki.Authority, published, network, address string) (Access, error) {
	// This group needs no RBAC object, so nothing that a run does can lock the harness out.
	admin, err := ca.Client("aftershock", "system:masters")
	if err != nil {
		return Access{}, err
	}
	return Access{Network: network, Address: address, CA: ca, Admin: &rest.Config{
		Host:            "https://" + published,
		TLSClientConfig: rest.TLSClientConfig{ServerName: ServerName, CAData: ca.Cert, CertData: admin.Cert, KeyData: admin.Key},
		QPS:             -1,
		UserAgent:       "aftershock",
		WarningHandler:  rest.NoWarnings{},
	}}, nil
}

// Kubeconfig returns the administrator's kubeconfig file.
func (a Access) Kubeconfig() ([]byte, error) {
	return pki.Kubeconfig{
		Server:     a.Admin.Host,
		ServerName: a.Admin.ServerName,
		CA:         a.CA.Cert,
		Client:     pki.Pair{Cert: a.Admin.CertData, Key: a.Admin.KeyData},
	}.Text()
}
