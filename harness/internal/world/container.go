package world

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"

	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// mostSpent containers in a row show that an image is too large to renew, or that its program always changes it.
const mostSpent = 3

// An order is all that a node's container is made from. The rest is given to it at each boot.
type order struct {
	image        string
	disks        []string
	traced, echo bool
}

// startContainer starts the node's image under the supervisor, with the network and the volume
// of its sandbox, unless an earlier world has left such a container there.
func (n *node) startContainer(ctx context.Context) (err error) {
	w, b := n.world, n.sandbox
	o := order{
		image: w.spec.Images.roles[n.role].ref, disks: n.spec.Disks,
		// One that can be traced serves any run.
		traced: b.order.traced || w.spec.clocking() != nodeapi.MachineClock, echo: w.spec.Kept,
	}
	if b.container != nil && reflect.DeepEqual(b.order, o) {
		return nil
	}
	ctx = seenThrough(ctx)
	if err := errors.Join(b.removeContainer(ctx), b.open(ctx, w.spec.Engine, w.spec.Images.supervisor)); err != nil {
		return err
	}
	if b.order.image != o.image {
		b.spent = 0
	}
	b.order, b.token = o, rand.Text()
	config := nodeapi.Config{Token: b.token, Port: nodeapi.DefaultPort, Disks: o.disks, Echo: o.echo, Once: b.spent >= mostSpent}
	b.container, err = w.spec.Engine.Start(ctx, engine.Spec{
		Name:       n.name,
		Image:      o.image,
		Entrypoint: []string{nodeapi.Program},
		User:       "0:0",
		Env:        config.Env(),
		NetworkOf:  b.anchor,
		HostConfig: b.configureHost,
	})
	return err
}

// vacate leaves the node's container as a new one, or else removes it.
func (n *node) vacate(ctx context.Context) error {
	n.mu.Lock()
	lent := n.lent
	n.mu.Unlock()
	if !lent && n.supervisor.Restart(ctx) == nil && n.supervisor.Renew(ctx) == nil {
		n.sandbox.spent = 0
		return nil
	}
	n.sandbox.spent++
	return n.sandbox.removeContainer(ctx)
}

func (b *sandbox) configureHost(h *container.HostConfig) {
	h.VolumesFrom = []string{b.anchor.ID + ":ro"}
	// The supervisor mounts, which Docker's default AppArmor profile forbids. The program does not get the capability.
	h.CapAdd, h.SecurityOpt = []string{"SYS_ADMIN"}, []string{"apparmor=unconfined"}
	if b.order.traced {
		// Under a tracer without it, a set-uid program would not get its privileges.
		h.CapAdd = append(h.CapAdd, "SYS_PTRACE")
	}
	if len(b.order.disks) > 0 {
		h.Devices = []container.DeviceMapping{{PathOnHost: "/dev/fuse", PathInContainer: "/dev/fuse", CgroupPermissions: "rwm"}}
	}
}

// networkFiles are the files that the engine shares among a sandbox's containers.
// They are written at every boot, so that none keeps what an earlier program wrote.
func (n *node) networkFiles() []nodeapi.Placed {
	hosts := []string{"127.0.0.1 localhost", "::1 localhost"}
	for _, r := range n.routes {
		// A peer's name leads to the proxy.
		if line := n.proxyAddr().String() + " " + strings.Join(r.hosts(), " "); r.from == n && !slices.Contains(hosts, line) {
			hosts = append(hosts, line)
		}
	}
	hosts = append(hosts, n.addr().String()+" "+n.name)
	return []nodeapi.Placed{
		{Path: "/etc/hosts", Data: []byte(strings.Join(hosts, "\n") + "\n")},
		{Path: "/etc/hostname", Data: []byte(n.name + "\n")},
		// Nothing listens there, so no other name resolves.
		{Path: "/etc/resolv.conf", Data: []byte("nameserver 127.0.0.1\n")},
	}
}

// bootFiles are those to write at a boot. The target's are written at the first, unless they replace one of the network's.
func (n *node) bootFiles(first bool) ([]nodeapi.Placed, error) {
	files := n.networkFiles()
	for _, f := range n.spec.Files {
		if !first && !slices.ContainsFunc(files, func(ours nodeapi.Placed) bool { return ours.Path == f.Path }) {
			continue
		}
		content, err := n.expand(f.Content)
		if err != nil {
			return nil, fmt.Errorf("%s of %s: %w", f.Path, n.name, err)
		}
		files = append(files, nodeapi.Placed{Path: f.Path, Data: []byte(content)})
	}
	return files, nil
}
