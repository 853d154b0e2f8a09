package world

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"sync"

	"github.com/moby/moby/api/types/network"
	"github.com/testcontainers/testcontainers-go"

	"github.com/aftershock/aftershock/harness/history"
)

const loopback = "127.0.0.1"

// A handle is a node as testcontainers-go shows a container. The engine publishes no port of a node, so the handle
// maps them itself, from loopback into the tunnel.
type handle struct {
	testcontainers.Container
	node *node
}

func (n *node) Container() testcontainers.Container {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lent = true
	return handle{n.sandbox.container.Created, n}
}

// Logs are those of this run, which the engine does not get.
func (h handle) Logs(ctx context.Context) (io.ReadCloser, error) {
	err := h.node.drain(ctx)
	var text bytes.Buffer
	for _, line := range history.All[history.Log](h.node.world.History()) {
		if line.Lane == h.node.name {
			text.WriteString(string(line.Value) + "\n")
		}
	}
	return io.NopCloser(&text), err
}

func (h handle) IsRunning() bool { return h.node.up() == nil }

func (handle) Host(context.Context) (string, error) { return loopback, nil }

func (h handle) MappedPort(_ context.Context, port string) (network.Port, error) {
	wanted, err := network.ParsePort(port)
	for name, number := range h.node.spec.Ports {
		if err == nil && wanted.Proto() == network.TCP && int(wanted.Num()) == number {
			return h.node.mapPort(name)
		}
	}
	return network.Port{}, fmt.Errorf("%s has no port %q; use one of the target's: %v", h.node.name, port, h.ports())
}

func (h handle) PortEndpoint(ctx context.Context, port, scheme string) (string, error) {
	mapped, err := h.MappedPort(ctx, port)
	if err != nil {
		return "", err
	}
	if scheme != "" {
		scheme += "://"
	}
	return scheme + net.JoinHostPort(loopback, mapped.Port()), nil
}

// Endpoint is that of the lowest port, as in testcontainers-go.
func (h handle) Endpoint(ctx context.Context, scheme string) (string, error) {
	if len(h.ports()) == 0 {
		return "", fmt.Errorf("%s has no port; give its role one in the target", h.node.name)
	}
	return h.PortEndpoint(ctx, fmt.Sprint(h.ports()[0]), scheme)
}

func (h handle) ports() []int { return slices.Sorted(maps.Values(h.node.spec.Ports)) }

// mapPort returns a port on loopback that leads to one of the node's, until the world ends.
func (n *node) mapPort(name string) (network.Port, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.mapped[name] == nil {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
		if err != nil {
			return network.Port{}, err
		}
		if n.mapped == nil {
			n.mapped = map[string]*net.TCPAddr{}
		}
		n.mapped[name] = listener.Addr().(*net.TCPAddr)
		context.AfterFunc(n.world.plumbing.ctx, func() { _ = listener.Close() })
		n.world.plumbing.run(func(ctx context.Context) error {
			for {
				caller, err := listener.AcceptTCP()
				if err != nil {
					return err
				}
				go n.forward(ctx, caller, name)
			}
		})
	}
	return network.ParsePort(fmt.Sprint(n.mapped[name].Port))
}

// A halfCloser is a connection that can end one direction.
type halfCloser interface {
	net.Conn
	CloseWrite() error
}

// forward joins a caller to a port. If the node is down it hangs up, as an engine's published port does.
func (n *node) forward(ctx context.Context, caller halfCloser, port string) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = caller.Close() })
	callee, err := n.Dial(ctx, port)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { _ = callee.Close() })
	pass := func(to, from halfCloser) {
		if _, err := io.Copy(to, from); err != nil || to.CloseWrite() != nil {
			hangUp()
		}
	}
	var both sync.WaitGroup
	both.Go(func() { pass(callee.(halfCloser), caller) })
	both.Go(func() { pass(caller, callee.(halfCloser)) })
	both.Wait()
}
