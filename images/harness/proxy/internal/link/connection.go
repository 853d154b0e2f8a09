package link

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/Shopify/toxiproxy/v2/stream"
)

const dialTimeout = 10 * time.Second

// connection joins a client's socket to the upstream's with a flow each way.
type connection struct {
	link    *Link
	ordinal uint64 // counts from 1 on its link; 0 marks a probe
	flows   [stream.NumDirections]*flow
	client  socket
	server  socket

	// ctx ends after the sockets have closed, so what the toxics then let go of reaches nobody.
	ctx    context.Context
	cancel context.CancelFunc
	mu     sync.Mutex
}

// socket is one end of a connection. Once settled is closed, conn is fixed, and nil if there will be none.
type socket struct {
	conn    net.Conn
	settled chan struct{}
}

func (s *socket) await(ctx context.Context) net.Conn {
	select {
	case <-s.settled:
		return s.conn
	case <-ctx.Done():
		return nil
	}
}

func newConnection(l *Link, ordinal uint64) *connection {
	c := &connection{link: l, ordinal: ordinal}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.client.settled, c.server.settled = make(chan struct{}), make(chan struct{})
	c.flows[stream.Upstream] = c.newFlow(stream.Upstream, &c.client, &c.server)
	c.flows[stream.Downstream] = c.newFlow(stream.Downstream, &c.server, &c.client)
	return c
}

func (c *connection) newFlow(direction stream.Direction, from, to *socket) *flow {
	return &flow{
		conn: c, direction: direction, lane: &c.link.lanes[direction],
		from: from, to: to, parked: make(chan struct{}, 1),
	}
}

func (c *connection) start(client net.Conn) {
	c.attach(&c.client, client)
	for _, f := range c.flows {
		c.link.chain.start(f)
	}
}

// dial waits for the upstream gate, as a SYN would, so a server that was down
// during a stall and is back by the heal gets the connections made meanwhile.
func (c *connection) dial() {
	c.flows[stream.Upstream].awaitGate()
	server, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(c.ctx, "tcp", c.link.upstream)
	if err != nil {
		server = nil // The downstream flow finds no socket, and resets the client.
	}
	c.attach(&c.server, server)
}

func (c *connection) attach(s *socket, conn net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil && conn != nil {
		abort(conn)
	}
	s.conn = conn
	close(s.settled)
}

func (c *connection) reset() { c.end(abort) }

func (c *connection) end(how func(net.Conn)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range []net.Conn{c.client.conn, c.server.conn} {
		if conn != nil {
			how(conn)
		}
	}
	c.cancel()
}

// endIfSpent ends the connection once one end's close has got through and nothing more can reach that end.
func (c *connection) endIfSpent() {
	up, down := c.flows[stream.Upstream], c.flows[stream.Downstream]
	if up.closed.Load() && (down.closed.Load() || down.undeliverable.Load()) || down.closed.Load() && up.undeliverable.Load() {
		c.end(func(conn net.Conn) { _ = conn.Close() })
	}
}

// abort closes a socket with a RST.
func abort(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}

// flow is one direction of a connection. Toxiproxy reads from it, passes the
// bytes through the toxics, writes them back to it and at last closes it.
type flow struct {
	conn      *connection
	direction stream.Direction
	lane      *lane
	from, to  *socket

	broken        atomic.Bool // the sender failed, where it might have closed
	closed        atomic.Bool // the sender's close has reached the receiver
	undeliverable atomic.Bool // the receiver is gone

	// What the toxics did to this flow, for a probe to report.
	parked    chan struct{}
	delayed   atomic.Bool
	throttled atomic.Bool
}

func (f *flow) Read(p []byte) (int, error) {
	from := f.from.await(f.conn.ctx)
	if from == nil {
		f.broken.Store(true)
		return 0, io.EOF
	}
	n, err := from.Read(p)
	f.count(&f.lane.waiting, n)
	if err != nil && !errors.Is(err, io.EOF) {
		f.broken.Store(true)
	}
	return n, err
}

// Write never fails: toxiproxy would stop reading the chain and strand its
// goroutines, and the sender must learn of the loss only through the other gate.
func (f *flow) Write(p []byte) (int, error) {
	n, err := 0, net.ErrClosed
	if to := f.to.await(f.conn.ctx); to != nil {
		n, err = to.Write(p)
	}
	f.count(&f.lane.delivered, n)
	f.count(&f.lane.waiting, -len(p))
	if errors.Is(err, syscall.ECONNRESET) {
		// The kernel reports a reset once, so the flow that reads this socket will see a plain close.
		f.conn.flows[stream.NumDirections-1-f.direction].broken.Store(true)
	}
	if err != nil {
		f.undeliverable.Store(true)
		f.conn.endIfSpent()
	}
	return len(p), nil
}

// Close passes on the way in which the sender ended: a half-close or a reset.
func (f *flow) Close() error {
	if f.broken.Load() {
		f.conn.reset()
		return nil
	}
	if to, ok := f.to.await(f.conn.ctx).(*net.TCPConn); ok {
		_ = to.CloseWrite()
	}
	f.closed.Store(true)
	f.conn.endIfSpent()
	return nil
}

func (f *flow) count(total *atomic.Int64, n int) {
	if f.conn.ordinal != 0 {
		total.Add(int64(n))
	}
}
