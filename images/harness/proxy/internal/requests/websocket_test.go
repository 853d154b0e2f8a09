package requests_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/images/harness/proxy/internal/proxytest"
	"github.com/aftershock/aftershock/internal/linkapi"
)

// dial opens a watch as Java's clients do. The connection is nil if the status is not 101.
func (r *route) dial() (*websocket.Conn, int) {
	dialer := websocket.Dialer{TLSClientConfig: r.client.Transport.(*http.Transport).TLSClientConfig}
	header := http.Header{"Origin": {"https://kubernetes.default.svc"}, "Authorization": {"Bearer secret"}}
	conn, resp, err := dialer.DialContext(r.t.Context(), strings.Replace(r.url, "http", "ws", 1)+maps+"?watch=true", header)
	require.NotNil(r.t, resp, err)
	_ = resp.Body.Close()
	if conn != nil {
		r.t.Cleanup(func() { _ = conn.Close() })
	}
	return conn, resp.StatusCode
}

func TestWatchOverWebSocketIsReadLikeAnyOther(t *testing.T) {
	for _, protocol := range []string{"http", "https"} {
		large := strings.Repeat("d", 100_000)
		r := newRoute(t, protocol, func(w http.ResponseWriter, req *http.Request) {
			assert.Equal(t, "Bearer secret", req.Header.Get("Authorization"))
			watchOf("a", "b", "c", large)(w, req)
		})
		hold := r.Arm(linkapi.Rule{Action: linkapi.HoldEvent, Nth: 2, Times: 1})
		r.Arm(linkapi.Rule{Action: linkapi.DropEvent, Match: linkapi.Match{Name: "c"}})
		conn, status := r.dial()
		require.Equal(t, http.StatusSwitchingProtocols, status)
		next := func() string {
			kind, message, err := conn.ReadMessage()
			require.NoError(t, err)
			assert.Equal(t, websocket.TextMessage, kind)
			return string(message)
		}
		assert.Equal(t, modified("a"), next())
		assert.Equal(t, linkapi.Watch, r.Next(linkapi.RequestSeen).Request.Verb)
		assert.Equal(t, "b", r.Next(linkapi.RuleFired).Object.Name)
		r.Disarm(hold, linkapi.Proceed)
		assert.Equal(t, modified("b"), next())
		assert.Equal(t, modified(large), next())

		assert.Equal(t, 1, r.endWatches(linkapi.Match{}))
		assert.JSONEq(t, gone, next())
		_, _, err := conn.ReadMessage()
		assert.True(t, websocket.IsCloseError(err, websocket.CloseNormalClosure), err)
	}
}

func TestWebSocketEndsAsEitherSideDoes(t *testing.T) {
	ended := make(chan struct{}, 2)
	r := newRoute(t, "https", func(w http.ResponseWriter, req *http.Request) {
		watchOf()(w, req)
		ended <- struct{}{}
	})
	conn, _ := r.dial()
	require.NoError(t, conn.Close())
	proxytest.Receive(t, ended)

	conn, _ = r.dial()
	r.upstream.CloseClientConnections()
	_, _, err := conn.ReadMessage()
	require.Error(t, err)
	assert.False(t, websocket.IsCloseError(err, websocket.CloseNormalClosure), "a server that dies says no goodbye")
}

func TestRefusedWebSocketGetsTheStatus(t *testing.T) {
	r := newRoute(t, "http", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusForbidden)
	})
	r.Arm(linkapi.Rule{Action: linkapi.Fail, Status: http.StatusInternalServerError, Times: 1})
	for _, want := range []int{http.StatusInternalServerError, http.StatusForbidden} {
		_, status := r.dial()
		assert.Equal(t, want, status)
	}
}
