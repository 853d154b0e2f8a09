package control_test

import (
	"context"
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/images/harness/proxy/internal/proxytest"
	"github.com/aftershock/aftershock/internal/linkapi"
)

func TestEverythingNeedsTheToken(t *testing.T) {
	p, node := proxytest.Start(t), proxytest.Listen(t)
	require.NoError(t, p.Ping(t.Context()))
	stranger := linkapi.NewClient(p.Addr, "")
	defer stranger.Close()

	require.ErrorContains(t, stranger.Ping(t.Context()), "token")
	require.ErrorContains(t, stranger.Events(t.Context(), 0, nil), "token")
	_, err := stranger.Dial(t.Context(), node.Addr().String())
	assert.ErrorContains(t, err, "token")
}

func TestTunnelCarriesAGreetingAndAHalfCloseAndOutlivesItsContext(t *testing.T) {
	p, node := proxytest.Start(t), proxytest.Listen(t)
	go func() {
		if conn, err := node.Accept(); assert.NoError(t, err) {
			defer conn.Close()
			_, _ = io.WriteString(conn, "hello, ")
			name, _ := io.ReadAll(conn)
			_, _ = conn.Write(name)
		}
	}()
	ctx, cancel := context.WithCancel(t.Context())
	conn, err := p.Dial(ctx, node.Addr().String())
	cancel()
	require.NoError(t, err)
	defer conn.Close()

	_, err = io.WriteString(conn, "observer")
	require.NoError(t, err)
	require.NoError(t, conn.(interface{ CloseWrite() error }).CloseWrite())
	reply, err := io.ReadAll(conn)
	require.NoError(t, err)
	assert.Equal(t, "hello, observer", string(reply))
}

func TestTunnelSaysWhyItFailed(t *testing.T) {
	p, node := proxytest.Start(t), proxytest.Listen(t)
	require.NoError(t, node.Close())
	_, err := p.Dial(t.Context(), node.Addr().String())
	require.ErrorContains(t, err, "connection refused")

	_, port, err := net.SplitHostPort(node.Addr().String())
	require.NoError(t, err)
	_, err = p.Dial(t.Context(), "localhost:"+port)
	assert.ErrorContains(t, err, "not an ip:port address")
}

func TestBadLinksAreExplained(t *testing.T) {
	p, upstream := proxytest.Start(t), proxytest.Listen(t).Addr().String()
	taken := p.Link(upstream, nil)
	with := func(layer linkapi.RequestLayer) linkapi.Link {
		return linkapi.Link{Name: "x", Listen: "127.0.0.1:0", Upstream: upstream, Requests: &layer}
	}
	for want, link := range map[string]linkapi.Link{
		"needs a name":            {Listen: "127.0.0.1:0", Upstream: upstream},
		"exists already":          {Name: proxytest.LinkName, Listen: "127.0.0.1:0", Upstream: upstream},
		"not a host:port":         {Name: "x", Listen: "127.0.0.1:0", Upstream: "127.0.0.1"},
		"already in use":          {Name: "x", Listen: taken, Upstream: upstream, Requests: &linkapi.RequestLayer{}},
		"the serving certificate": with(linkapi.RequestLayer{Serving: &linkapi.KeyPair{}}),
		"no certificate in PEM":   with(linkapi.RequestLayer{UpstreamCA: []byte("text")}),
		"needs an upstream CA":    with(linkapi.RequestLayer{ServerName: "x"}),
		"needs TLS on both sides": with(linkapi.RequestLayer{Client: &linkapi.KeyPair{}}),
	} {
		_, err := p.CreateLink(t.Context(), link)
		require.ErrorContains(t, err, want)
	}

	require.ErrorContains(t, p.SetConditions(t.Context(), "x", linkapi.Conditions{}), `no link "x"; the links are ["a-b"]`)
	require.ErrorContains(t, p.SetConditions(t.Context(), proxytest.LinkName, linkapi.Conditions{Latency: -1}), "negative")
	assert.ErrorContains(t, p.AddRule(t.Context(), linkapi.Rule{Link: proxytest.LinkName}), "does not see requests")
}

func TestBadRulesAreExplained(t *testing.T) {
	p := proxytest.Start(t)
	p.Link(proxytest.Listen(t).Addr().String(), &linkapi.RequestLayer{})
	p.Arm(linkapi.Rule{ID: "taken", Action: linkapi.HoldReply})
	for want, rule := range map[string]linkapi.Rule{
		"needs an id":         {Action: linkapi.HoldReply},
		"exists already":      {ID: "taken", Action: linkapi.HoldReply},
		"unknown action":      {ID: "x", Action: "hold"},
		"cannot be negative":  {ID: "x", Action: linkapi.HoldReply, Nth: -1},
		"from 400 to 599":     {ID: "x", Action: linkapi.Fail},
		"takes no status":     {ID: "x", Action: linkapi.HoldReply, Status: 500},
		"unknown verb":        {ID: "x", Action: linkapi.HoldReply, Match: linkapi.Match{Verb: "put"}},
		"plural in lower":     {ID: "x", Action: linkapi.HoldReply, Match: linkapi.Match{Resource: "Node"}},
		"is not a pattern":    {ID: "x", Action: linkapi.HoldReply, Match: linkapi.Match{Path: "/["}},
		"takes no event type": {ID: "x", Action: linkapi.HoldReply, Match: linkapi.Match{EventType: "ADDED"}},
		"unknown event type":  {ID: "x", Action: linkapi.HoldEvent, Match: linkapi.Match{EventType: "added"}},
		"has no watch events": {ID: "x", Action: linkapi.HoldEvent, Match: linkapi.Match{Verb: linkapi.Get}},
	} {
		rule.Link = proxytest.LinkName
		require.ErrorContains(t, p.AddRule(t.Context(), rule), want)
	}

	_, err := p.Release(t.Context(), "x", linkapi.Proceed)
	require.ErrorContains(t, err, `no rule "x"`)
	_, err = p.RemoveRule(t.Context(), "taken", "")
	require.ErrorContains(t, err, "use proceed or abort")
	_, err = p.EndWatches(t.Context(), proxytest.LinkName, linkapi.Match{EventType: "ADDED"})
	assert.ErrorContains(t, err, "ends as a whole")
}
