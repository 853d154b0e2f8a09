package linkapi

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
)

// Dial connects to "ip:port" from inside the proxy, past every link and fault.
// It fails at once if nothing listens there, and after ten seconds if nothing answers.
// The context bounds the connecting only. The connection has a CloseWrite method.
func (c *Client) Dial(ctx context.Context, addr string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.addr)
	if err != nil {
		return nil, fmt.Errorf("tunnel to %s: %w", addr, err)
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	reader := bufio.NewReader(conn)
	err = c.connect(conn, reader, addr)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("tunnel to %s: %w", addr, err)
	}
	return &tunnel{Conn: conn, reader: reader}, nil
}

// DialContext is Dial in the shape that http.Transport and client-go take. The network must be TCP.
func (c *Client) DialContext(ctx context.Context, _, addr string) (net.Conn, error) {
	return c.Dial(ctx, addr)
}

func (c *Client) connect(conn net.Conn, reader *bufio.Reader, addr string) error {
	req := &http.Request{
		Method: http.MethodConnect,
		URL:    &url.URL{Host: addr},
		Header: http.Header{"Authorization": {"Bearer " + c.token}},
	}
	if err := req.Write(conn); err != nil {
		return err
	}
	resp, err := http.ReadResponse(reader, req) // On success the body is the tunnel.
	if err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK {
		return refusal(resp)
	}
	return nil
}

// tunnel reads through the buffer that read the proxy's answer, which may already hold the node's first bytes.
type tunnel struct {
	net.Conn
	reader *bufio.Reader
}

func (t *tunnel) Read(p []byte) (int, error) { return t.reader.Read(p) }

func (t *tunnel) CloseWrite() error { return t.Conn.(*net.TCPConn).CloseWrite() }
