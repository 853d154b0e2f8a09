package requests

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"
)

const dialTimeout = 10 * time.Second

// session is one client connection and the upstream connections made for it.
// Sessions share none, so no client can ride on another's certificate, and a
// client that reconnects gets a new upstream connection as it would without the link.
type session struct {
	layer  *Layer
	client net.Conn

	mu        sync.Mutex
	users     int // the connection, and each request that is still running
	shared    *http.Transport
	upstreams []net.Conn
}

func newSession(l *Layer, client net.Conn) *session {
	return &session{layer: l, client: client, users: 1}
}

func (s *session) enter() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users++
}

func (s *session) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users--; s.users > 0 {
		return
	}
	for _, conn := range s.upstreams {
		_ = conn.Close()
	}
	s.upstreams = nil
}

// transport returns the way upstream for a request.
func (s *session) transport(r *http.Request) *http.Transport {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shared == nil {
		// HTTP/1.1 stays HTTP/1.1, which is also the only way in which an upgrade can pass.
		http2 := r.ProtoMajor == 2
		secure := s.layer.identity.upstream != nil
		protocols := new(http.Protocols)
		protocols.SetHTTP2(http2)
		protocols.SetUnencryptedHTTP2(http2 && !secure && r.TLS == nil)
		protocols.SetHTTP1(!protocols.UnencryptedHTTP2())
		s.shared = &http.Transport{
			DialContext:        s.dial,
			TLSClientConfig:    s.layer.identity.upstreamFor(r.TLS),
			Protocols:          protocols,
			DisableCompression: true,
		}
	}
	return s.shared
}

func (s *session) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users == 0 {
		_ = conn.Close()
		return nil, net.ErrClosed
	}
	s.upstreams = append(s.upstreams, conn)
	return conn, nil
}

// reset shows the client a failed connection, which is what it would see of a failed upstream without the link.
func (s *session) reset() {
	conn := s.client
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	_ = conn.(*net.TCPConn).SetLinger(0)
	_ = conn.Close()
}
