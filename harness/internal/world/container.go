package world

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"

	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// startContainer starts the node's image under the supervisor, with the network and the volume of its sandbox.
func (n *node) startContainer(ctx context.Context) (err error) {
	w := n.world
	if err := n.sandbox.open(seenThrough(ctx), w.spec.Engine, w.spec.Images.supervisor); err != nil {
		return err
	}
	n.container, err = w.spec.Engine.Start(seenThrough(ctx), engine.Spec{
		Name:       n.name,
		Image:      w.spec.Images.roles[n.role].ref,
		Entrypoint: []string{nodeapi.Program},
		User:       "0:0",
		Env:        nodeapi.Config{Token: w.token, Port: nodeapi.DefaultPort, Disks: n.spec.Disks}.Env(),
		NetworkOf:  n.sandbox.anchor,
		HostConfig: n.configureHost,
	})
	return err
}

func (n *node) configureHost(h *container.HostConfig) {
	h.VolumesFrom = []string{n.sandbox.anchor.ID + ":ro"}
	// The supervisor mounts, which Docker's default AppArmor profile forbids. The program does not get the capability.
	h.CapAdd, h.SecurityOpt = []string{"SYS_ADMIN"}, []string{"apparmor=unconfined"}
	if n.world.spec.clocking() != nodeapi.MachineClock {
		// Under a tracer without it, a set-uid program would not get its privileges.
		h.CapAdd = append(h.CapAdd, "SYS_PTRACE")
	}
	if len(n.spec.Disks) > 0 {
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
