// Package requests is the part of a link that reads HTTP: it ends TLS, records
// each request, applies the rules and passes the request to the upstream.
package requests

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/aftershock/aftershock/internal/linkapi"
)

// Layer is an HTTP server on loopback, where no node can reach it. The link's
// toxics treat it as their upstream, so closes and resets pass as they always do.
type Layer struct {
	link     string
	upstream string
	identity identity
	tracing  bool
	rules    *Rules
	journal  *linkapi.Journal
	watches  watches
	lastID   atomic.Uint64

	ctx      context.Context
	cancel   context.CancelFunc
	addr     string
	server   *http.Server
	sessions sync.Map // from net.Conn to *session, while the server owns the connection
}

type sessionKey struct{}

// NewLayer starts the request layer of a link.
func NewLayer(spec linkapi.Link, rules *Rules, events *linkapi.Journal) (*Layer, error) {
	identity, err := newIdentity(*spec.Requests)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the request layer: %w", err)
	}
	l := &Layer{
		link: spec.Name, upstream: spec.Upstream, identity: identity, tracing: spec.Requests.Events,
		rules: rules, journal: events, addr: listener.Addr().String(),
	}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	// There are no timeouts: how long a stall may last is for the two ends to decide.
	l.server = &http.Server{
		Handler:     http.HandlerFunc(l.serve),
		TLSConfig:   identity.serving,
		Protocols:   new(http.Protocols),
		ConnContext: l.openSession,
		ConnState:   l.endSession,
		ErrorLog:    slog.NewLogLogger(slog.With("link", spec.Name).Handler(), slog.LevelInfo),
	}
	l.server.Protocols.SetHTTP1(true)
	l.server.Protocols.SetHTTP2(true)
	l.server.Protocols.SetUnencryptedHTTP2(true)
	go func() {
		// Either returns only once the layer is closed.
		if identity.serving != nil {
			_ = l.server.ServeTLS(listener, "", "")
		} else {
			_ = l.server.Serve(listener)
		}
	}()
	return l, nil
}

// Addr returns the address to which the link should carry its connections.
func (l *Layer) Addr() string { return l.addr }

// Close ends every request, held or not.
func (l *Layer) Close() {
	l.cancel()
	_ = l.server.Close()
}

// EndWatches ends the matching watches with 410 Gone, expires the versions that they had, and returns their number.
func (l *Layer) EndWatches(match linkapi.Match) (int, error) {
	// The watches are matched as in a rule on their events, but for the type.
	if err := (linkapi.Rule{ID: "end", Action: linkapi.DropEvent, Match: match}).Validate(); err != nil {
		return 0, err
	}
	if match.EventType != "" {
		return 0, fmt.Errorf("a watch ends as a whole; leave out the event type %s", match.EventType)
	}
	match.Verb = ""
	return l.watches.expire(match), nil
}

func (l *Layer) openSession(ctx context.Context, client net.Conn) context.Context {
	s := newSession(l, client)
	l.sessions.Store(client, s)
	return context.WithValue(ctx, sessionKey{}, s)
}

func (l *Layer) endSession(client net.Conn, state http.ConnState) {
	if state != http.StateClosed && state != http.StateHijacked {
		return
	}
	if s, ok := l.sessions.LoadAndDelete(client); ok {
		s.(*session).leave()
	}
}

func (l *Layer) serve(w http.ResponseWriter, r *http.Request) {
	s := r.Context().Value(sessionKey{}).(*session)
	s.enter()
	defer s.leave()
	newExchange(s, r).run(w)
}
