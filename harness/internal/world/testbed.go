package world

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"sync"

	"github.com/moby/moby/api/types/container"

	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/internal/linkapi"
)

const proxyPort = 61986

// A testbed is where a world stands: a sandbox on an internal network for each node, and the
// proxy that is on all of them. The proxy forwards no packets, so a link is the
// only way from a node to anything.
//
// Making one costs the engine more than a run does, so testbeds are used again. Between worlds the
// proxy's program starts afresh, and a sandbox is empty or has a container that is as good as new.
type testbed struct {
	// outside is the network on which the proxy reaches the cluster and publishes its port.
	outside   string
	sandboxes []*sandbox
	proxy     *engine.Container
	token     string
	links     *linkapi.Client
}

// Testbeds holds the testbeds that no world stands on. The zero value has none. Those
// left at the end go with the rest of what the engine's owner made.
type Testbeds struct {
	mu   sync.Mutex
	idle []*testbed
}

func (all *Testbeds) take(outside string, nodes []string) *testbed {
	all.mu.Lock()
	defer all.mu.Unlock()
	i := slices.IndexFunc(all.idle, func(s *testbed) bool {
		return s.outside == outside &&
			slices.EqualFunc(s.sandboxes, nodes, func(b *sandbox, name string) bool { return b.name == name })
	})
	if i < 0 {
		s := &testbed{outside: outside}
		for _, name := range nodes {
			s.sandboxes = append(s.sandboxes, &sandbox{name: name})
		}
		return s
	}
	s := all.idle[i]
	all.idle = slices.Delete(all.idle, i, i+1)
	return s
}

func (all *Testbeds) put(s *testbed) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.idle = append(all.idle, s)
}

// Leave removes the idle testbeds that are on a network, which cannot be removed before them.
func (all *Testbeds) Leave(ctx context.Context, e *engine.Engine, network string) error {
	all.mu.Lock()
	leaving := slices.DeleteFunc(slices.Clone(all.idle), func(s *testbed) bool { return s.outside != network })
	all.idle = slices.DeleteFunc(all.idle, func(s *testbed) bool { return s.outside == network })
	all.mu.Unlock()
	return each(leaving, func(s *testbed) error { return s.remove(ctx, e) })
}

// lay makes the networks of a new testbed.
func (s *testbed) lay(ctx context.Context, e *engine.Engine) error {
	return each(s.sandboxes, func(b *sandbox) (err error) {
		if b.network.Name == "" {
			b.network, err = e.CreateNetwork(ctx, true)
		}
		return err
	})
}

// open returns once the proxy answers, starting its container if the testbed is new.
func (s *testbed) open(ctx context.Context, e *engine.Engine, image string) error {
	if s.proxy == nil {
		if err := s.startProxy(seenThrough(ctx), e, image); err != nil {
			return err
		}
	}
	return awaitContainer(ctx, s.proxy, "the proxy", s.links.Ping)
}

func (s *testbed) startProxy(ctx context.Context, e *engine.Engine, image string) (err error) {
	s.token = rand.Text()
	networks := []engine.Attachment{{Network: s.outside}}
	for _, b := range s.sandboxes {
		networks = append(networks, engine.Attachment{Network: b.network.Name, Addr: b.network.Addr(proxyHost)})
	}
	s.proxy, err = e.Start(ctx, engine.Spec{
		Name:       "proxy",
		Image:      image,
		Env:        map[string]string{linkapi.EnvToken: s.token, linkapi.EnvPort: strconv.Itoa(proxyPort)},
		Networks:   networks,
		Publish:    []uint16{proxyPort},
		HostConfig: func(h *container.HostConfig) { h.Sysctls = map[string]string{"net.ipv4.ip_forward": "0"} },
	})
	if err != nil {
		return err
	}
	published, err := s.proxy.Published(ctx, proxyPort)
	if err == nil {
		s.links = linkapi.NewClient(published, s.token)
	}
	return err
}

// renew ends all that the proxy knew of the last world. It reports whether the testbed can be used again.
func (s *testbed) renew(ctx context.Context) bool {
	if s.links == nil {
		return false
	}
	s.token = rand.Text()
	links, err := s.links.Renew(ctx, s.token)
	if err != nil {
		return false
	}
	s.links = links
	return awaitContainer(ctx, s.proxy, "the proxy", links.Ping) == nil
}

func (s *testbed) remove(ctx context.Context, e *engine.Engine) error {
	if s.links != nil {
		s.links.Close()
	}
	// An anchor's volume goes with it only if no node has it.
	for _, containers := range [][]*engine.Container{s.nodeContainers(), s.containers()} {
		if err := each(containers, func(c *engine.Container) error { return c.Remove(ctx) }); err != nil {
			return err
		}
	}
	return each(s.sandboxes, func(b *sandbox) error {
		if b.network.Name == "" {
			return nil
		}
		return e.RemoveNetwork(ctx, b.network.Name)
	})
}

func (s *testbed) nodeContainers() (all []*engine.Container) {
	for _, b := range s.sandboxes {
		if b.container != nil {
			all = append(all, b.container)
		}
	}
	return all
}

func (s *testbed) containers() []*engine.Container {
	all := []*engine.Container{s.proxy}
	for _, b := range s.sandboxes {
		all = append(all, b.anchor)
	}
	return slices.DeleteFunc(all, func(c *engine.Container) bool { return c == nil })
}
