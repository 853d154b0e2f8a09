package proxy

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/aftershock/aftershock/images/edgecache/internal/defect"
	"github.com/aftershock/aftershock/images/edgecache/internal/store"
)

const podsPath = "/api/v1/namespaces/ns/pods"

func pod(name string, version int) string {
	return fmt.Sprintf(`{"apiVersion":"v1","kind":"Pod","metadata":{"name":%q,"namespace":"ns","resourceVersion":"%d"}}`, name, version)
}

func podList(version int, next string, items ...string) string {
	return fmt.Sprintf(`{"apiVersion":"v1","kind":"PodList","metadata":{"resourceVersion":"%d","continue":%q},"items":[%s]}`,
		version, next, strings.Join(items, ","))
}

func line(kind, object string) string {
	return fmt.Sprintf(`{"type":%q,"object":%s}`+"\n", kind, object)
}

// rig is a proxy in front of an API server that gives set replies, by path and query. Its watches stay open.
type rig struct {
	t        *testing.T
	url      string
	upstream *Upstream
	replies  sync.Map
	down     atomic.Bool
}

func newRig(t *testing.T, defects ...defect.Name) *rig {
	r := &rig{t: t}
	r.replies.Store("/readyz", "ok")
	api := httptest.NewServer(r)
	t.Cleanup(api.Close)
	var err error
	r.upstream, err = NewUpstream(&rest.Config{Host: api.URL}, Probe{Interval: 5 * time.Millisecond, Timeout: time.Minute})
	require.NoError(t, err)
	s, err := store.Open(store.OS{}, t.TempDir(), defects)
	require.NoError(t, err)
	front := httptest.NewServer(New(r.upstream, s, defects))
	t.Cleanup(func() {
		front.Close()
		require.NoError(t, s.Flush(context.Background()))
	})
	r.url = front.URL
	go r.upstream.Monitor(t.Context())
	return r
}

func (r *rig) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if r.down.Load() {
		panic(http.ErrAbortHandler)
	}
	query := req.URL.Query()
	for _, incidental := range []string{"allowWatchBookmarks", "timeout", "timeoutSeconds"} {
		query.Del(incidental)
	}
	reply, ok := r.replies.Load(strings.TrimSuffix(req.URL.Path+"?"+query.Encode(), "?"))
	if !ok {
		w.WriteHeader(http.StatusNotFound)
		_, _ = fmt.Fprintf(w, `{"kind":"Status","details":{"name":%q}}`, path.Base(req.URL.Path))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprint(w, reply)
	if query.Has("watch") {
		_ = http.NewResponseController(w).Flush()
		<-req.Context().Done()
	}
}

func (r *rig) cut() {
	r.down.Store(true)
	require.Eventually(r.t, func() bool {
		code, _ := r.do(http.MethodDelete, podsPath+"/missing")
		return code == http.StatusForbidden
	}, time.Minute, time.Millisecond)
}

func (r *rig) heal() { r.down.Store(false) }

func (r *rig) open(method, uri string) (int, io.Reader) {
	req, err := http.NewRequestWithContext(r.t.Context(), method, r.url+uri, nil)
	require.NoError(r.t, err)
	req.Header.Set("User-Agent", "Kubelet/v1")
	resp, err := http.DefaultClient.Do(req)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = resp.Body.Close() })
	return resp.StatusCode, resp.Body
}

func (r *rig) do(method, uri string) (int, string) {
	code, stream := r.open(method, uri)
	body, err := io.ReadAll(stream)
	require.NoError(r.t, err)
	return code, string(body)
}

// relay sends one request online and checks that the client gets the API server's reply.
func (r *rig) relay(method, uri, reply string) {
	r.t.Helper()
	r.replies.Store(uri, reply)
	_, body := r.do(method, uri)
	require.Equal(r.t, reply, body)
}

func (r *rig) wantCode(uri string, want int) {
	r.t.Helper()
	code, body := r.do(http.MethodGet, uri)
	require.Equal(r.t, want, code, body)
}

func (r *rig) wantBody(uri, want string) {
	r.t.Helper()
	_, body := r.do(http.MethodGet, uri)
	require.JSONEq(r.t, strings.Replace(want, `,"continue":""`, "", 1), body)
}

// watch returns a function that checks the next event.
func (r *rig) watch(uri string) func(want string) {
	_, stream := r.open(http.MethodGet, uri)
	events := bufio.NewReader(stream)
	return func(want string) {
		r.t.Helper()
		got, err := events.ReadString('\n')
		require.NoError(r.t, err)
		require.JSONEq(r.t, want, got)
	}
}
