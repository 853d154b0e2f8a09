package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/Shopify/toxiproxy/v2/stream"
	"golang.org/x/sync/errgroup"

	"github.com/aftershock/aftershock/internal/linkapi"
)

const (
	// stallWitness is how long a probe's bytes must stay away after a gate has said that it holds them.
	stallWitness = 50 * time.Millisecond
	maxProbeSize = 1 << 20
)

// listener is a link's socket, which knows probes from clients by their address.
type listener struct {
	net.Listener

	// mu is held from before a probe connects until it is entered in probes.
	mu     sync.Mutex
	probes map[string]*connection
}

func (l *listener) claimProbe(client net.Conn) *connection {
	l.mu.Lock()
	defer l.mu.Unlock()
	addr := client.RemoteAddr().String()
	probe := l.probes[addr]
	delete(l.probes, addr)
	return probe
}

// Probe connects to the link as a client would, stands in for the upstream at
// the far end of the toxics, and sends bytes both ways.
func (l *Link) Probe(ctx context.Context) (linkapi.Probe, error) {
	c := newConnection(l, 0)
	defer c.reset()
	server, linkEnd := net.Pipe()
	defer server.Close()
	c.attach(&c.server, linkEnd)

	client, err := l.connectProbe(ctx, c)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return linkapi.Probe{Refused: true}, nil
	}
	if err != nil {
		return linkapi.Probe{}, fmt.Errorf("connect the probe: %w", err)
	}
	defer abort(client)

	var probe linkapi.Probe
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		probe.Upstream, err = measure(ctx, c.flows[stream.Upstream], client, server)
		return err
	})
	group.Go(func() (err error) {
		probe.Downstream, err = measure(ctx, c.flows[stream.Downstream], server, client)
		return err
	})
	err = group.Wait()
	return probe, err
}

func (l *Link) connectProbe(ctx context.Context, c *connection) (net.Conn, error) {
	// Holding the link's lock keeps a refusal from starting or ending under the dial.
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.listener != nil {
		l.listener.mu.Lock()
		defer l.listener.mu.Unlock()
	}
	client, err := new(net.Dialer).DialContext(ctx, "tcp", l.addr)
	if err != nil {
		return nil, err
	}
	if l.listener == nil {
		abort(client)
		return nil, fmt.Errorf("something other than the link listens on %s", l.addr)
	}
	l.listener.probes[client.LocalAddr().String()] = c
	return client, nil
}

// measure sends bytes along one flow. No timer decides that it is stalled: only a gate can say so.
func measure(ctx context.Context, f *flow, sender io.Writer, receiver io.Reader) (linkapi.Passage, error) {
	conditions := f.conditions()
	size := min(max(1, conditions.BytesPerSecond/10), maxProbeSize)
	var first, last time.Duration
	arrived := make(chan error, 1)
	start := time.Now()
	go func() { _, _ = sender.Write(make([]byte, size)) }() // A failure shows in the read.
	go func() {
		_, err := io.CopyN(io.Discard, receiver, 1)
		first = time.Since(start)
		if err == nil {
			_, err = io.CopyN(io.Discard, receiver, size-1)
		}
		last = time.Since(start)
		arrived <- err
	}()

	var witnessed <-chan time.Time
	for {
		select {
		case <-f.parked:
			witnessed = time.After(stallWitness)
		case <-witnessed:
			return linkapi.Passage{}, nil
		case <-ctx.Done():
			return linkapi.Passage{}, fmt.Errorf("the probe's %s bytes neither arrived nor met a gate: %w", f.direction, ctx.Err())
		case err := <-arrived:
			if err != nil {
				return linkapi.Passage{}, fmt.Errorf("the probe broke %s: %w", f.direction, err)
			}
			passage := linkapi.Passage{Passed: true, Delayed: f.delayed.Load(), Throttled: f.throttled.Load(), Delay: first}
			if passage.Throttled {
				carrying := last - max(0, conditions.Latency-conditions.Jitter)
				passage.BytesPerSecond = int64(float64(size) / carrying.Seconds())
			}
			return passage, nil
		}
	}
}
