// Package link carries TCP connections through a toxiproxy chain of toxics.
//
// It accepts and dials for itself, because toxiproxy dials inside its accept
// loop, loses half-closes and cannot reset a connection that is idle.
package link

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/Shopify/toxiproxy/v2/stream"

	"github.com/aftershock/aftershock/internal/linkapi"
)

// Link is one listener, its upstream and the faults between them.
type Link struct {
	addr     string
	upstream string
	chain    *chain
	state    atomic.Pointer[state]
	lanes    [stream.NumDirections]lane

	mu       sync.Mutex
	listener *listener // nil while the link refuses
	open     map[*connection]struct{}
	accepted int
}

// state is one setting of the conditions. Its channel closes when the next takes over.
type state struct {
	linkapi.Conditions
	replaced chan struct{}
}

func (s *state) stalls(direction stream.Direction) bool {
	if direction == stream.Upstream {
		return s.StallUpstream
	}
	return s.StallDownstream
}

// New starts a healthy link from listen to upstream.
func New(name, listen, upstream string) (*Link, error) {
	chain, err := newChain(name, listen, upstream)
	if err != nil {
		return nil, err
	}
	l := &Link{upstream: upstream, chain: chain, open: map[*connection]struct{}{}}
	l.state.Store(&state{replaced: make(chan struct{})})
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.listen(listen); err != nil {
		return nil, err
	}
	l.addr = l.listener.Addr().String()
	return l, nil
}

// Addr returns the address that the link listens on.
func (l *Link) Addr() string { return l.addr }

// SetConditions replaces the link's faults. It never waits for traffic.
func (l *Link) SetConditions(c linkapi.Conditions) error {
	if err := c.Validate(); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.Refuse {
		l.shut()
	} else if l.listener == nil {
		if err := l.listen(l.addr); err != nil {
			return fmt.Errorf("end the refusal: %w", err)
		}
	}
	close(l.state.Swap(&state{Conditions: c, replaced: make(chan struct{})}).replaced)
	return nil
}

// Reset sends a RST to both ends of every open connection and returns their number.
func (l *Link) Reset() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.resetAll()
}

// Counters returns the link's totals.
func (l *Link) Counters() linkapi.Counters {
	l.mu.Lock()
	defer l.mu.Unlock()
	return linkapi.Counters{
		Accepted:   l.accepted,
		Open:       len(l.open),
		Upstream:   l.lanes[stream.Upstream].traffic(),
		Downstream: l.lanes[stream.Downstream].traffic(),
	}
}

// Close stops listening and resets the open connections.
func (l *Link) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.shut()
}

func (l *Link) shut() {
	if l.listener != nil {
		_ = l.listener.Close()
		l.listener = nil
	}
	l.resetAll()
}

func (l *Link) resetAll() int {
	count := len(l.open)
	for c := range l.open {
		c.reset()
	}
	clear(l.open)
	return count
}

func (l *Link) listen(addr string) error {
	socket, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	l.listener = &listener{Listener: socket, probes: map[string]*connection{}}
	go l.accept(l.listener)
	return nil
}

func (l *Link) accept(from *listener) {
	for {
		client, err := from.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			slog.Error("cannot accept a connection", "address", from.Addr(), "error", err)
			time.Sleep(100 * time.Millisecond) // Out of descriptors: trying again at once would spin.
			continue
		}
		go l.serve(from, client)
	}
}

func (l *Link) serve(from *listener, client net.Conn) {
	if probe := from.claimProbe(client); probe != nil {
		probe.start(client)
		return
	}
	l.mu.Lock()
	if l.listener != from {
		l.mu.Unlock()
		abort(client) // It was accepted just as a refusal began.
		return
	}
	l.accepted++
	c := newConnection(l, uint64(l.accepted))
	l.open[c] = struct{}{}
	c.start(client)
	l.mu.Unlock()

	c.dial()
	<-c.ctx.Done()
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.open, c)
}
