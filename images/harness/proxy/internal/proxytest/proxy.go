// Package proxytest runs a proxy inside a test's process, on loopback.
package proxytest

import (
	"context"
	"crypto/rand"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/images/harness/proxy/internal/control"
	"github.com/aftershock/aftershock/internal/linkapi"
)

// Patience bounds every wait. Only a failing test uses it up.
const Patience = time.Minute

// LinkName is the name of the link that Proxy.Link creates.
const LinkName = "a-b"

// Proxy is a running proxy and its client. Its own methods fail the test on an error.
type Proxy struct {
	*linkapi.Client
	Addr   string
	t      testing.TB
	events chan linkapi.Event
}

// Start runs a proxy until the test ends.
func Start(t testing.TB) *Proxy {
	listener, token := Listen(t), rand.Text()
	p := &Proxy{Addr: listener.Addr().String(), t: t, events: make(chan linkapi.Event)}
	p.Client = linkapi.NewClient(p.Addr, token)
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- control.Serve(ctx, listener, token) }()
	go func() {
		_ = p.Events(ctx, 0, func(event linkapi.Event) {
			select {
			case p.events <- event:
			case <-ctx.Done():
			}
		})
	}()
	t.Cleanup(func() {
		cancel()
		assert.NoError(t, <-served)
		p.Close()
	})
	return p
}

// Listen opens a free port on loopback until the test ends.
func Listen(t testing.TB) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// Link creates the link LinkName and returns its address.
func (p *Proxy) Link(upstream string, layer *linkapi.RequestLayer) string {
	p.t.Helper()
	addr, err := p.CreateLink(p.t.Context(), linkapi.Link{Name: LinkName, Listen: "127.0.0.1:0", Upstream: upstream, Requests: layer})
	require.NoError(p.t, err)
	return addr
}

// Set sets the link's conditions.
func (p *Proxy) Set(conditions linkapi.Conditions) {
	p.t.Helper()
	require.NoError(p.t, p.SetConditions(p.t.Context(), LinkName, conditions))
}

// Arm adds a rule to the link. Its id defaults to its action.
func (p *Proxy) Arm(rule linkapi.Rule) string {
	p.t.Helper()
	rule.Link = LinkName
	if rule.ID == "" {
		rule.ID = string(rule.Action)
	}
	require.NoError(p.t, p.AddRule(p.t.Context(), rule))
	return rule.ID
}

// Disarm removes a rule and returns how often it fired.
func (p *Proxy) Disarm(rule string, outcome linkapi.Outcome) int {
	p.t.Helper()
	fired, err := p.RemoveRule(p.t.Context(), rule, outcome)
	require.NoError(p.t, err)
	return fired
}

// Next skips to the next event of that kind.
func (p *Proxy) Next(kind linkapi.EventKind) linkapi.Event {
	p.t.Helper()
	for {
		if event := Receive(p.t, p.events); event.Kind == kind {
			return event
		}
	}
}

// AwaitCounters returns the link's counters once they satisfy ok.
func (p *Proxy) AwaitCounters(ok func(linkapi.Counters) bool) linkapi.Counters {
	p.t.Helper()
	for deadline := time.Now().Add(Patience); ; time.Sleep(time.Millisecond) {
		counters, err := p.Counters(p.t.Context(), LinkName)
		require.NoError(p.t, err)
		if ok(counters) {
			return counters
		}
		require.True(p.t, time.Now().Before(deadline), "the counters stayed at %+v", counters)
	}
}

// Receive returns the channel's next value.
func Receive[T any](t testing.TB, from <-chan T) T {
	t.Helper()
	var value T
	select {
	case value = <-from:
	case <-time.After(Patience):
		require.FailNow(t, "nothing arrived")
	}
	return value
}
