// Package lite is a cluster of only the real etcd and kube-apiserver, each in a container.
package lite

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"time"

	"github.com/moby/moby/api/types/container"
	"golang.org/x/sync/errgroup"

	"github.com/aftershock/aftershock/harness/internal/cluster"
	"github.com/aftershock/aftershock/harness/internal/cluster/etcd"
	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/harness/internal/image"
	"github.com/aftershock/aftershock/harness/internal/pki"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

const (
	apiPort      = 6443
	etcdPort     = 2379
	startTimeout = 3 * time.Minute
	// localEtcd spares the API server TLS on a connection for each resource. No other container can reach it.
	localEtcd = "http://127.0.0.1:2381"
)

// Images names images on the engine: two that have etcd and kube-apiserver on their PATH, and the supervisor's.
type Images struct{ Etcd, APIServer, Supervisor string }

// Prepare builds or pulls the images.
func Prepare(ctx context.Context, store *image.Store) (Images, error) {
	plane, err := store.ControlPlane(ctx)
	if err != nil {
		return Images{}, err
	}
	supervisor, err := store.Resolve(ctx, image.Repository+"/supervisor")
	return Images{Etcd: plane.Etcd.Ref, APIServer: plane.APIServer.Ref, Supervisor: supervisor}, err
}

// Cluster is a running lite cluster.
type Cluster struct {
	*cluster.Faults

	machinery *machinery
}

var _ cluster.Cluster = (*Cluster)(nil)

// Start returns a cluster whose API server is ready.
func Start(ctx context.Context, e *engine.Engine, images Images) (*Cluster, error) {
	bounded, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	c := &Cluster{machinery: &machinery{engine: e, images: images}}
	if err := c.start(bounded); err != nil {
		// Once ctx has ended this does nothing, and the engine's own Close removes the parts.
		_ = c.Close(ctx)
		return nil, fmt.Errorf("start a lite cluster: %w", err)
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) (err error) {
	m := c.machinery
	// It cannot be an internal network, which publishes no ports. No node joins it.
	if m.network, err = m.engine.CreateNetwork(ctx, false); err != nil {
		return err
	}
	addr := m.network.Addr(0)
	if m.anchor, err = m.engine.Start(ctx, anchorSpec(m.images.Supervisor, m.network.Name, addr)); err != nil {
		return err
	}
	if m.secrets, err = newSecrets(m.engine.Host, addr); err != nil {
		return err
	}
	access, err := m.connect(ctx, addr)
	if err != nil {
		return err
	}
	if c.Faults, err = cluster.NewFaults(access, m); err != nil {
		return err
	}

	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return m.startEtcd(groupCtx, nil) })
	group.Go(func() (err error) {
		m.container, err = m.engine.Create(groupCtx, m.apiServerSpec())
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	_, err = c.StartAPIServer(ctx)
	return err
}

// StartAPIServer implements cluster.ControlPlane, and fails with the API server's last words if it exits.
func (c *Cluster) StartAPIServer(ctx context.Context) (proof string, err error) {
	if err := c.machinery.LaunchAPIServer(ctx); err != nil {
		return "", fmt.Errorf("start the API server: %w", err)
	}
	err = whileRunning(ctx, c.machinery.running, func(ctx context.Context) (err error) {
		proof, err = c.Faults.StartAPIServer(ctx)
		return err
	})
	return proof, err
}

// Close implements cluster.Cluster.
func (c *Cluster) Close(ctx context.Context) error {
	m := c.machinery
	var group errgroup.Group
	for _, part := range []*engine.Container{m.container, m.etcd} {
		if part != nil {
			group.Go(func() error { return part.Remove(ctx) })
		}
	}
	err := group.Wait()
	// The anchor's volume goes with it only if no other container has it.
	if err == nil && m.anchor != nil {
		err = m.anchor.Remove(ctx)
	}
	if m.supervisor != nil {
		m.supervisor.Disconnect()
	}
	if err != nil || m.network.Name == "" {
		return err
	}
	return m.engine.RemoveNetwork(ctx, m.network.Name)
}

// connect finds the anchor's published ports.
func (m *machinery) connect(ctx context.Context, addr netip.Addr) (cluster.Access, error) {
	api, apiErr := m.anchor.Published(ctx, apiPort)
	store, storeErr := m.anchor.Published(ctx, etcdPort)
	supervisor, supervisorErr := m.anchor.Published(ctx, nodeapi.DefaultPort)
	if err := errors.Join(apiErr, storeErr, supervisorErr); err != nil {
		return cluster.Access{}, err
	}
	m.argv = apiServerArgv(addr)
	m.supervisor = nodeapi.NewClient(func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", supervisor)
	}, m.secrets.supervisor)
	var err error
	if m.store, err = etcd.NewClient(store, m.secrets.etcdCA); err != nil {
		return cluster.Access{}, err
	}
	return cluster.NewAccess(m.secrets.ca, api, m.network.Name, netip.AddrPortFrom(addr, apiPort).String())
}

// anchorSpec is a container that only holds the address and the published ports, which Docker would
// change at each restart of their container. It also lends the supervisor as a volume.
func anchorSpec(supervisor, network string, addr netip.Addr) engine.Spec {
	return engine.Spec{
		Name:     "lite",
		Image:    supervisor,
		Cmd:      []string{nodeapi.AnchorArg},
		Volumes:  []string{nodeapi.ProgramDir},
		Networks: []engine.Attachment{{Network: network, Addr: addr}},
		Publish:  []uint16{apiPort, etcdPort, nodeapi.DefaultPort},
	}
}

func (m *machinery) apiServerSpec() engine.Spec {
	s := m.secrets
	env := nodeapi.Config{Token: s.supervisor, Port: nodeapi.DefaultPort, Bare: true, Echo: true}.Env()
	// Starting up is mostly allocation, and a run's small requests cost least on one thread.
	env["GOGC"], env["GOMAXPROCS"] = "200", "1"
	return engine.Spec{
		Name:       "kube-apiserver",
		Image:      m.images.APIServer,
		NetworkOf:  m.anchor,
		Entrypoint: []string{nodeapi.Program},
		User:       "0:0",
		Env:        env,
		HostConfig: func(h *container.HostConfig) { h.VolumesFrom = []string{m.anchor.ID + ":ro"} },
		Files: []engine.File{
			{Path: "/pki/ca.crt", Data: s.ca.Cert},
			{Path: "/pki/serving.crt", Data: s.serving.Cert},
			{Path: "/pki/serving.key", Data: s.serving.Key},
			{Path: "/pki/tokens.key", Data: s.tokens.Key},
		},
	}
}

func apiServerArgv(addr netip.Addr) []string {
	return []string{
		"kube-apiserver",
		"--advertise-address=" + addr.String(),
		"--secure-port=" + strconv.Itoa(apiPort),
		"--tls-cert-file=/pki/serving.crt", "--tls-private-key-file=/pki/serving.key", "--client-ca-file=/pki/ca.crt",
		"--etcd-servers=" + localEtcd,
		"--service-account-issuer=https://kubernetes.default.svc.cluster.local",
		"--service-account-key-file=/pki/tokens.key", "--service-account-signing-key-file=/pki/tokens.key",
		"--service-cluster-ip-range=10.96.0.0/16",
		"--authorization-mode=Node,RBAC",
		"--allow-privileged=true",
		"--enable-admission-plugins=NodeRestriction",
		// These count on a controller manager, to make default service accounts and to take finalizers off.
		"--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection",
		// These serve an API server that is watched and shared, and only cost time here.
		"--profiling=false", "--etcd-count-metric-poll-period=0", "--etcd-db-metric-poll-interval=0",
		// It finds a webhook by its Service's endpoints, as nothing routes a Service's address.
		"--enable-aggregator-routing",
	}
}

// secrets are one cluster's keys. etcd has an authority of its own, so that a node's certificate is no way into it.
type secrets struct {
	ca, etcdCA            *pki.Authority
	serving, etcd, tokens pki.Pair
	// supervisor is the token of the API server's.
	supervisor string
}

func newSecrets(host string, addr netip.Addr) (s secrets, err error) {
	s.supervisor = rand.Text()
	if s.ca, err = pki.NewAuthority("kubernetes"); err != nil {
		return s, err
	}
	if s.etcdCA, err = pki.NewAuthority("etcd-ca"); err != nil {
		return s, err
	}
	if s.etcd, err = s.etcdCA.Serving("localhost", "127.0.0.1", "::1", "0.0.0.0"); err != nil {
		return s, err
	}
	// Only the key is used, to sign tokens.
	if s.tokens, err = s.ca.Client("service-accounts"); err != nil {
		return s, err
	}
	s.serving, err = s.ca.Serving(cluster.ServerName, "kubernetes.default", "kubernetes.default.svc", "localhost", host, addr.String())
	return s, err
}

func (s secrets) etcdFiles() []engine.File {
	return []engine.File{
		{Path: "/pki/etcd-ca.crt", Data: s.etcdCA.Cert},
		{Path: "/pki/etcd.crt", Data: s.etcd.Cert},
		{Path: "/pki/etcd.key", Data: s.etcd.Key},
	}
}
