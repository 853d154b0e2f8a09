package worldtest

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/harness/internal/judge"
)

func TestAnEngineThatStopsAnsweringIsInconclusive(t *testing.T) {
	t.Parallel()
	c := newCommand(t, "")
	e, err := engine.Connect(t.Context())
	require.NoError(t, err)
	defer func() { assert.NoError(t, e.Close(context.Background())) }()
	forward := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "engine" },
		Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return e.Client.Dialer()(ctx)
		}},
	}
	// From the first start of a container on, no request is answered until the test says so.
	var silent atomic.Bool
	answering, answer := context.WithCancel(t.Context())
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/start") {
			silent.Store(true)
		}
		if silent.Load() {
			<-answering.Done()
		}
		forward.ServeHTTP(w, r)
	}))
	// A socket in a private directory, for whoever reaches the engine is root.
	require.NoError(t, front.Listener.Close())
	dir, err := os.MkdirTemp("", "engine")
	require.NoError(t, err)
	defer os.RemoveAll(dir)
	front.Listener, err = net.Listen("unix", filepath.Join(dir, "sock"))
	require.NoError(t, err)
	front.Start()
	defer front.Close()
	defer answer()
	c.Env = append(c.Env, "DOCKER_HOST=unix://"+front.Listener.Addr().String())

	result := c.finishKeeping(judge.ExitInconclusive)
	assert.Equal(t, judge.Inconclusive, result.Verdict)
	assert.Contains(t, result.Cause, "the Docker engine did not answer")

	answer()
	assert.Eventually(t, func() bool { return len(c.owned("container", "--all"))+len(c.owned("network")) == 0 },
		2*time.Minute, 500*time.Millisecond, "the watchdog cleans up once the engine is back")
}
