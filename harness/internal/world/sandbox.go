package world

import (
	"context"
	"net/netip"

	"github.com/moby/moby/api/types/container"

	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// A sandbox is the place of one node at a testbed. Its anchor is an idle container that holds the node's
// address and host name, as a pod's sandbox does, and lends it the supervisor as a volume. Joining a
// network and copying a file in are most of what a container's start would otherwise cost the engine.
type sandbox struct {
	name    string
	network engine.Network
	anchor  *engine.Container
	// container is the node's, and may stay for the next world. It was made to order, and takes token.
	container *engine.Container
	order     order
	token     string
	// spent counts the containers of that image that, one after the other, could not stay.
	spent int
}

func (b *sandbox) removeContainer(ctx context.Context) error {
	if b.container == nil {
		return nil
	}
	err := b.container.Remove(ctx)
	if err == nil {
		b.container = nil
	}
	return err
}

// open starts the anchor unless it runs.
func (b *sandbox) open(ctx context.Context, e *engine.Engine, supervisor string) (err error) {
	if b.anchor != nil {
		return nil
	}
	b.anchor, err = e.Start(ctx, engine.Spec{
		Name:     "anchor",
		Hostname: b.name,
		Image:    supervisor,
		Cmd:      []string{nodeapi.AnchorArg},
		Volumes:  []string{nodeapi.ProgramDir},
		Networks: []engine.Attachment{{Network: b.network.Name, Addr: b.network.Addr(nodeHost)}},
		HostConfig: func(h *container.HostConfig) {
			h.CapAdd = []string{"NET_ADMIN"}
			// Some engines would forward a query from an internal network to the outside.
			h.DNS = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1})}
			// A closed connection must not keep its port from the next boot, or the next world.
			h.Sysctls = map[string]string{"net.ipv4.tcp_max_tw_buckets": "0"}
		},
	})
	if err != nil {
		return err
	}
	// Programs find their own address by the default route, which only Docker before 25 gives an internal network.
	// This one leads nowhere.
	_, err = b.anchor.Exec(ctx, nodeapi.Program, nodeapi.RouteArg, b.network.Addr(noHost).String())
	return err
}
