package engine

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"strings"

	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
)

// Docker's default pools hold 31 networks in all, so subnets are drawn from these /16 ranges instead.
// There are several because the machine may use one for something else.
var ranges = [][2]byte{{10, 213}, {10, 171}, {172, 29}, {192, 168}}

const triesPerRange = 8

// Network is a bridge network of 16 addresses.
type Network struct {
	Name   string
	Prefix netip.Prefix
}

// Addr returns the network's nth address for a container, for n from 0 to 12.
func (n Network) Addr(i int) netip.Addr {
	addr := n.Prefix.Addr().Next().Next() // The first is the gateway's.
	for range i {
		addr = addr.Next()
	}
	return addr
}

// CreateNetwork makes a labelled /28 network. An internal one has no route out and cannot publish ports.
func (e *Engine) CreateNetwork(ctx context.Context, internal bool) (Network, error) {
	return e.createNetwork(ctx, internal, candidateSubnets())
}

func (e *Engine) createNetwork(ctx context.Context, internal bool, candidates []netip.Prefix) (Network, error) {
	name := e.Name("net")
	err := errors.New("this machine's interfaces cover every range")
	for _, subnet := range candidates {
		if e.local && onAnInterface(subnet) {
			continue
		}
		err = e.create(ctx, "create network "+name, func(ctx context.Context) error {
			_, err := e.Client.NetworkCreate(ctx, name, client.NetworkCreateOptions{
				Driver:   "bridge",
				Internal: internal,
				Labels:   e.Labels(),
				IPAM:     &network.IPAM{Config: []network.IPAMConfig{{Subnet: subnet, Gateway: subnet.Addr().Next()}}},
			})
			return err
		})
		if err == nil {
			return Network{Name: name, Prefix: subnet}, nil
		}
		// The engines have no code for this, only words: Docker's, and then Podman's.
		if !strings.Contains(err.Error(), "overlap") && !strings.Contains(err.Error(), "is already used") {
			return Network{}, err
		}
	}
	return Network{}, fmt.Errorf("no free subnet for a network (remove unused ones with `aftershock clean` or `docker network rm`): %w", err)
}

// candidateSubnets draws at random, so that commands which run at once seldom ask for the same one.
func candidateSubnets() []netip.Prefix {
	var subnets []netip.Prefix
	for _, r := range ranges {
		for range triesPerRange {
			n := rand.N[uint16](1<<12) << 4
			subnets = append(subnets, netip.PrefixFrom(netip.AddrFrom4([4]byte{r[0], r[1], byte(n >> 8), byte(n)}), 28))
		}
	}
	return subnets
}

// onAnInterface reports whether a network at subnet would hide a part of one that this machine is on.
// The engine checks an explicit subnet only against its own networks.
func onAnInterface(subnet netip.Prefix) bool {
	addrs, _ := net.InterfaceAddrs() // With no list, the engine's own check is all there is.
	for _, addr := range addrs {
		if prefix, err := netip.ParsePrefix(addr.String()); err == nil && prefix.Overlaps(subnet) {
			return true
		}
	}
	return false
}
