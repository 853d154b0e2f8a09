package world

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/moby/moby/api/types/container"

	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/harness/internal/pki"
	"github.com/aftershock/aftershock/harness/internal/suite"
	"github.com/aftershock/aftershock/internal/linkapi"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

const (
	proxyPort      = 61986
	supervisorPath = "/aftershock-supervisor"
	// bootPoll is short because a container's first process listens within milliseconds.
	bootPoll = 5 * time.Millisecond
)

// New lays a world out and starts nothing. Its goroutines end with ctx.
func New(ctx context.Context, spec Spec) *World {
	w := &World{spec: spec, token: rand.Text(), observers: newCrew(ctx, spec.Fail), plumbing: newCrew(ctx, spec.Fail)}
	for _, role := range spec.Suite.Roles {
		filled := spec.Target.Roles[role.Name]
		for _, name := range suite.NodeNames(role, filled.Replicas) {
			w.nodes = append(w.nodes, &node{world: w, name: name, role: role.Name, spec: filled})
		}
	}
	w.routes = planRoutes(w)
	return w
}

// Build makes the networks and starts the containers, but not the nodes' programs.
//
// Each node has an internal network to itself, which only the proxy shares. The
// proxy forwards no packets, so a link is the only way from a node to anything.
func (w *World) Build(ctx context.Context) error {
	ca, err := w.authority()
	if err != nil {
		return err
	}
	err = each(w.nodes, func(n *node) (err error) {
		if n.network, err = w.spec.Engine.CreateNetwork(ctx, true); err != nil {
			return err
		}
		return n.issue(ctx, ca)
	})
	if err != nil {
		return err
	}
	w.redact = redactor(w.nodes)
	starts := []func(context.Context) error{w.startProxy}
	for _, n := range w.nodes {
		starts = append(starts, n.startContainer)
	}
	if err := each(starts, func(start func(context.Context) error) error { return start(ctx) }); err != nil {
		return err
	}
	w.plumbing.run(w.followLinks)
	if err := each(w.routes, func(r *route) error { return r.open(ctx, ca) }); err != nil {
		return err
	}
	return each(w.nodes, func(n *node) error { return n.attach(ctx, "first") })
}

func (w *World) authority() (*pki.Authority, error) {
	if w.spec.Cluster != nil {
		return w.spec.Cluster.Access().CA, nil
	}
	return pki.NewAuthority("aftershock")
}

func (w *World) startProxy(ctx context.Context) error {
	// Only a network that is not internal can publish the control port.
	networks := []engine.Attachment{{Network: "bridge"}}
	if w.spec.Cluster != nil {
		networks[0].Network = w.spec.Cluster.Access().Network
	}
	for _, n := range w.nodes {
		networks = append(networks, engine.Attachment{Network: n.network.Name, Addr: n.proxyAddr()})
	}
	var err error
	w.proxy, err = w.spec.Engine.Start(ctx, engine.Spec{
		Name:       "proxy",
		Image:      w.spec.Images.proxy,
		Env:        map[string]string{linkapi.EnvToken: w.token, linkapi.EnvPort: strconv.Itoa(proxyPort)},
		Networks:   networks,
		Publish:    []uint16{proxyPort},
		HostConfig: func(h *container.HostConfig) { h.Sysctls = map[string]string{"net.ipv4.ip_forward": "0"} },
	})
	if err != nil {
		return err
	}
	published, err := w.proxy.Published(ctx, proxyPort)
	if err != nil {
		return err
	}
	w.links = linkapi.NewClient(published, w.token)
	return awaitContainer(ctx, w.proxy, "the proxy", w.links.Ping)
}

func (n *node) startContainer(ctx context.Context) error {
	w := n.world
	files := []engine.File{{Path: supervisorPath, Data: w.spec.Images.supervisor, Mode: 0o755}}
	for _, f := range n.spec.Files {
		content, err := n.expand(f.Content)
		if err != nil {
			return fmt.Errorf("%s of %s: %w", f.Path, n.name, err)
		}
		files = append(files, engine.File{Path: f.Path, Data: []byte(content)})
	}
	var err error
	n.container, err = w.spec.Engine.Start(ctx, engine.Spec{
		Name:       n.name,
		Hostname:   n.name,
		Image:      w.spec.Images.roles[n.role].ref,
		Entrypoint: []string{supervisorPath},
		User:       "0:0",
		Env:        nodeapi.Config{Token: w.token, Port: nodeapi.DefaultPort, Disks: n.spec.Disks}.Env(),
		Files:      files,
		Networks:   []engine.Attachment{{Network: n.network.Name, Addr: n.addr()}},
		HostConfig: n.configureHost,
	})
	return err
}

func (n *node) configureHost(h *container.HostConfig) {
	// A peer's name leads to the proxy. No other name resolves: some engines would
	// forward the query from an internal network to the outside.
	h.DNS = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1})}
	for _, r := range n.world.routes {
		if host := r.host + ":" + n.proxyAddr().String(); r.from == n && !slices.Contains(h.ExtraHosts, host) {
			h.ExtraHosts = append(h.ExtraHosts, host)
		}
	}
	if len(n.spec.Disks) > 0 {
		h.CapAdd = []string{"SYS_ADMIN"}
		h.Devices = []container.DeviceMapping{{PathOnHost: "/dev/fuse", PathInContainer: "/dev/fuse", CgroupPermissions: "rwm"}}
		// Docker's default AppArmor profile forbids every mount.
		h.SecurityOpt = []string{"apparmor=unconfined"}
	}
}

// awaitContainer waits until a container's first process answers, or shows its last words.
func awaitContainer(ctx context.Context, c *engine.Container, what string, ping func(context.Context) error) error {
	err := await(ctx, what+" to answer", patience, bootPoll, func(ctx context.Context) (string, bool) {
		err := ping(ctx)
		return fmt.Sprint(err), err == nil
	})
	if !errors.Is(err, suite.ErrUnmet) {
		return err
	}
	// This is the harness's failure, so it must not pass for a step's wait.
	log, logErr := c.Logs(ctx, tailLines)
	return errors.Join(errors.New(err.Error()+"\n"+log), logErr)
}

// Start runs every node's program and waits until all are ready.
func (w *World) Start(ctx context.Context, driver suite.Driver) error {
	w.resolver, _ = driver.(suite.Resolver)
	return each(w.nodes, func(n *node) error {
		n.lifecycle.Lock()
		err := n.start(ctx)
		n.lifecycle.Unlock()
		if err != nil {
			return err
		}
		return n.awaitReady(ctx)
	})
}

// Stop ends the observers, records what the nodes and links still had to say,
// and stops following them.
func (w *World) Stop(ctx context.Context) error {
	w.observers.end()
	defer w.plumbing.end()
	if ctx.Err() != nil || w.links == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return errors.Join(w.drainLinks(ctx), each(w.nodes, func(n *node) error {
		// The lock lets a reboot that the program asked for finish first.
		n.lifecycle.Lock()
		defer n.lifecycle.Unlock()
		n.retired = true
		return n.drain(ctx)
	}))
}

// Containers returns the world's containers.
func (w *World) Containers() []*engine.Container {
	all := []*engine.Container{w.proxy}
	for _, n := range w.nodes {
		all = append(all, n.container)
	}
	return slices.DeleteFunc(all, func(c *engine.Container) bool { return c == nil })
}

// Disconnect cuts a world that has been stopped off from the cluster, for good.
func (w *World) Disconnect(ctx context.Context) error {
	if w.proxy == nil || w.spec.Cluster == nil {
		return nil
	}
	return w.proxy.Kill(ctx)
}

// Remove takes away the containers and networks of a world that has been stopped.
func (w *World) Remove(ctx context.Context) error {
	for _, n := range w.nodes {
		n.closeClients()
	}
	if w.links != nil {
		w.links.Close()
	}
	if err := each(w.Containers(), func(c *engine.Container) error { return c.Remove(ctx) }); err != nil {
		return err
	}
	return each(w.nodes, func(n *node) error {
		if n.network.Name == "" {
			return nil
		}
		return w.spec.Engine.RemoveNetwork(ctx, n.network.Name)
	})
}
