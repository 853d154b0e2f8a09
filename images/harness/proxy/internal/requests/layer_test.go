package requests_test

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/images/harness/proxy/internal/proxytest"
	"github.com/aftershock/aftershock/internal/linkapi"
)

const maps = "/api/v1/namespaces/team/configmaps"

// route is a link with a request layer, a server behind it and a client before it.
type route struct {
	*proxytest.Proxy
	t        testing.TB
	url      string
	upstream *httptest.Server
	client   *http.Client
}

type reply struct {
	status int
	header http.Header
	body   string
	err    error
}

func newRoute(t testing.TB, protocol string, handler http.HandlerFunc) *route {
	ca := proxytest.NewCA(t)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: ca.Pool}, Protocols: new(http.Protocols)}
	transport.Protocols.SetHTTP1(protocol == "http" || protocol == "https")
	transport.Protocols.SetHTTP2(protocol == "h2")
	transport.Protocols.SetUnencryptedHTTP2(protocol == "h2c")
	r := &route{t: t, client: &http.Client{Transport: transport}}
	scheme, layer := "https://", ca.Layer()
	if protocol == "https" || protocol == "h2" {
		r.upstream = ca.Serve(handler)
	} else {
		scheme, layer, r.upstream = "http://", &linkapi.RequestLayer{}, httptest.NewUnstartedServer(handler)
		r.upstream.Config.Protocols = transport.Protocols
		r.upstream.Start()
		t.Cleanup(r.upstream.Close)
	}
	r.Proxy = proxytest.Start(t)
	r.url = scheme + r.Link(r.upstream.Listener.Addr().String(), layer)
	return r
}

func eachProtocol(t *testing.T, test func(t *testing.T, protocol string)) {
	for _, protocol := range []string{"http", "https", "h2", "h2c"} {
		t.Run(protocol, func(t *testing.T) { test(t, protocol) })
	}
}

func (r *route) open(ctx context.Context, method, path, body string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, r.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer secret"}, "User-Agent": {"tester/1"}}
	return r.client.Do(req)
}

func (r *route) start(ctx context.Context, method, path, body string) <-chan reply {
	done := make(chan reply, 1)
	go func() {
		resp, err := r.open(ctx, method, path, body)
		if err != nil {
			done <- reply{err: err}
			return
		}
		defer resp.Body.Close()
		text, err := io.ReadAll(resp.Body)
		done <- reply{resp.StatusCode, resp.Header, string(text), err}
	}()
	return done
}

func (r *route) do(method, path, body string) reply {
	return proxytest.Receive(r.t, r.start(r.t.Context(), method, path, body))
}

func TestRequestPassesUnchanged(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		r := newRoute(t, protocol, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			w.WriteHeader(http.StatusTeapot)
			_, _ = fmt.Fprintln(w, r.ProtoMajor, r.Host, r.RequestURI, r.Header.Get("Authorization"), r.Header["X-Forwarded-For"], string(body))
		})
		got := r.do("POST", "/a%2Fb?x=1;y", "text")
		require.NoError(t, got.err)
		major := map[string]int{"http": 1, "https": 1, "h2": 2, "h2c": 2}[protocol]
		_, host, _ := strings.Cut(r.url, "//")
		assert.Equal(t, http.StatusTeapot, got.status)
		assert.Equal(t, fmt.Sprintf("%d %s /a%%2Fb?x=1;y Bearer secret [] text\n", major, host), got.body)
	})
}

func TestBodyTooLargeToReadAheadPassesWhole(t *testing.T) {
	r := newRoute(t, "h2", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body)
	})
	body := strings.Repeat("123456789", 1<<20)
	got := r.do("POST", maps, body)
	require.NoError(t, got.err)
	assert.Equal(t, sha256.Sum256([]byte(body)), sha256.Sum256([]byte(got.body)))
}

func TestEventDescribesARequestAndKeepsNoSecret(t *testing.T) {
	r := newRoute(t, "h2", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusCreated)
		_, _ = io.WriteString(w, `{"metadata": {"name": "a", "resourceVersion": "42"}, "data": {"key": "secret"}}`)
	})
	require.NoError(t, r.do("POST", maps+"?dryRun=All&token=secret", `{"metadata": {"name": "a"}, "data": {"key": "secret"}}`).err)

	event := r.Next(linkapi.RequestSeen)
	assert.Equal(t, proxytest.LinkName, event.Link)
	assert.Equal(t, linkapi.Request{
		ID: 1, Method: "POST", Path: maps, UserAgent: "tester/1", Verb: linkapi.Create, Resource: "configmaps",
		Namespace: "team", Name: "a", DryRun: true, ResourceVersion: "42", Status: http.StatusCreated, Duration: event.Request.Duration,
	}, event.Request)
	text, err := json.Marshal(event)
	require.NoError(t, err)
	assert.NotContains(t, string(text), "secret")
}

func TestEventsAreOrderedAndCanBeResumed(t *testing.T) {
	r := newRoute(t, "h2", func(http.ResponseWriter, *http.Request) {})
	var clients sync.WaitGroup
	for range 200 {
		clients.Go(func() { assert.NoError(t, (<-r.start(t.Context(), "GET", "/", "")).err) })
	}
	clients.Wait()
	ids := map[uint64]bool{}
	for seq := range uint64(200) {
		event := r.Next(linkapi.RequestSeen)
		require.Equal(t, seq+1, event.Seq)
		ids[event.Request.ID] = true
	}
	assert.Len(t, ids, 200)
	last, err := r.LastSeq(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, 200, last)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var again []uint64
	err = r.Events(ctx, 198, func(event linkapi.Event) {
		if again = append(again, event.Seq); event.Seq == last {
			cancel()
		}
	})
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, []uint64{199, 200}, again)
}

func TestLinkPresentsTheNodesCertificateOnlyForTheNode(t *testing.T) {
	ca, p := proxytest.NewCA(t), proxytest.Start(t)
	upstream := ca.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, cert := range r.TLS.PeerCertificates {
			_, _ = io.WriteString(w, cert.Subject.CommonName)
		}
	}))
	layer := ca.Layer()
	layer.Client = ca.Issue("node")
	url := "https://" + p.Link(upstream.Listener.Addr().String(), layer)
	seenAs := func(pair *linkapi.KeyPair) string {
		config := &tls.Config{RootCAs: ca.Pool}
		if pair != nil {
			config.Certificates = []tls.Certificate{proxytest.Parse(t, pair)}
		}
		r := &route{t: t, url: url, client: &http.Client{Transport: &http.Transport{TLSClientConfig: config, ForceAttemptHTTP2: true}}}
		got := r.do("GET", "/", "")
		require.NoError(t, got.err)
		return got.body
	}

	assert.Equal(t, "node", seenAs(layer.Client))
	assert.Empty(t, seenAs(nil))
	assert.Empty(t, seenAs(ca.Issue("node")), "another certificate of the same name")
	assert.Equal(t, "node", seenAs(layer.Client))
}

func TestUpstreamIsVerified(t *testing.T) {
	for want, spoil := range map[string]func(*linkapi.RequestLayer){
		"unknown authority": func(l *linkapi.RequestLayer) { l.UpstreamCA = proxytest.NewCA(t).PEM },
		"not other.test":    func(l *linkapi.RequestLayer) { l.ServerName = "other.test" },
	} {
		ca, p := proxytest.NewCA(t), proxytest.Start(t)
		layer := ca.Layer()
		layer.Serving = nil
		spoil(layer)
		r := &route{t: t, client: &http.Client{Transport: &http.Transport{}}}
		r.url = "http://" + p.Link(ca.Serve(http.NotFoundHandler()).Listener.Addr().String(), layer)
		require.Error(t, r.do("GET", "/", "").err)
		assert.Contains(t, p.Next(linkapi.RequestSeen).Request.Error, want)
	}
}

func TestUpstreamThatIsDownIsAConnectionFailure(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		r := newRoute(t, protocol, func(http.ResponseWriter, *http.Request) {})
		r.upstream.Close()
		require.Error(t, r.do("GET", "/", "").err)
		r.AwaitCounters(func(c linkapi.Counters) bool { return c.Open == 0 })
		request := r.Next(linkapi.RequestSeen).Request
		assert.Zero(t, request.Status)
		assert.Contains(t, request.Error, "connection refused")
	})
}

func TestUpstreamThatDiesInAWatchResetsTheClient(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		r := newRoute(t, protocol, watchOf())
		resp, err := r.open(t.Context(), "GET", maps+"?watch=1", "")
		require.NoError(t, err)
		defer resp.Body.Close()
		assert.Equal(t, linkapi.Watch, r.Next(linkapi.RequestSeen).Request.Verb, "a watch is recorded as it starts")
		r.upstream.CloseClientConnections()
		_, err = io.ReadAll(resp.Body)
		// An HTTP/2 client may meet the reset in a write of its own, which leaves its reader with an early end.
		assert.True(t, errors.Is(err, syscall.ECONNRESET) || errors.Is(err, io.ErrUnexpectedEOF), "got %v", err)
		r.AwaitCounters(func(c linkapi.Counters) bool { return c.Open == 0 })
	})
}

func TestClientThatLeavesEndsItsUpstreamRequest(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		started, ended := make(chan struct{}), make(chan struct{})
		r := newRoute(t, protocol, func(_ http.ResponseWriter, r *http.Request) {
			close(started)
			<-r.Context().Done()
			close(ended)
		})
		ctx, cancel := context.WithCancel(t.Context())
		r.start(ctx, "GET", "/poll", "")
		proxytest.Receive(t, started)
		cancel()
		proxytest.Receive(t, ended)
		assert.Equal(t, "the client went away", r.Next(linkapi.RequestSeen).Request.Error)
	})
}

func TestClientThatLeavesWithTheWholeReplyIsNoError(t *testing.T) {
	r := newRoute(t, "h2", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "2")
		_, _ = io.WriteString(w, "ok")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	resp, err := r.open(t.Context(), "GET", "/", "")
	require.NoError(t, err)
	_, err = io.ReadFull(resp.Body, make([]byte, 2))
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())
	assert.Empty(t, r.Next(linkapi.RequestSeen).Request.Error)
}

func TestUpgradePassesThrough(t *testing.T) {
	r := newRoute(t, "https", func(w http.ResponseWriter, r *http.Request) {
		conn, buffered, err := http.NewResponseController(w).Hijack()
		if !assert.NoError(t, err) {
			return
		}
		defer conn.Close()
		_, _ = fmt.Fprintf(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: %s\r\n\r\n", r.Header.Get("Upgrade"))
		_, _ = io.CopyN(conn, buffered, 4)
	})
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, r.url+"/api/v1/namespaces/team/pods/a/exec?command=secret", nil)
	require.NoError(t, err)
	req.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"SPDY/3.1"}}
	resp, err := r.client.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	assert.Equal(t, http.StatusSwitchingProtocols, r.Next(linkapi.RequestSeen).Request.Status)

	_, err = io.WriteString(resp.Body.(io.Writer), "echo")
	require.NoError(t, err)
	echoed, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	assert.Equal(t, "echo", string(echoed))
}

func TestStallComesBeforeTheRequestLayer(t *testing.T) {
	r := newRoute(t, "h2", func(http.ResponseWriter, *http.Request) {})
	r.Set(linkapi.Conditions{StallUpstream: true})
	pending := r.start(t.Context(), "GET", "/", "")
	r.AwaitCounters(func(c linkapi.Counters) bool { return c.Upstream.Waiting > 0 })
	seen, err := r.LastSeq(t.Context())
	require.NoError(t, err)
	assert.Zero(t, seen)
	r.Set(linkapi.Conditions{})
	assert.Equal(t, http.StatusOK, proxytest.Receive(t, pending).status)
}

func BenchmarkRequest(b *testing.B) {
	r := newRoute(b, "h2", func(http.ResponseWriter, *http.Request) {})
	for b.Loop() {
		require.NoError(b, r.do("GET", maps+"/a", "").err)
	}
}
