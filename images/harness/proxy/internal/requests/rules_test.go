package requests_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/images/harness/proxy/internal/proxytest"
	"github.com/aftershock/aftershock/internal/linkapi"
)

var writes = linkapi.Match{Verb: linkapi.Write}

// newStore returns a route to a server that sends each write's body to landed, but for the body "conflict".
func newStore(t *testing.T, protocol string) (r *route, landed chan string) {
	landed = make(chan string, 10)
	return newRoute(t, protocol, func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/json")
		if err != nil || string(body) == "conflict" {
			w.WriteHeader(http.StatusConflict)
		} else if r.Method != http.MethodGet {
			landed <- string(body)
			_, _ = fmt.Fprintf(w, `{"metadata": {"resourceVersion": %q}}`, body)
		}
	}), landed
}

func TestHeldRequestLandsOnlyIfItProceeds(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		r, landed := newStore(t, protocol)
		rule := r.Arm(linkapi.Rule{Action: linkapi.HoldRequest, Match: writes})
		aborted := r.start(t.Context(), "PUT", maps+"/a", "1")
		assert.Equal(t, rule, r.Next(linkapi.RuleFired).Rule)
		fired, err := r.Release(t.Context(), rule, linkapi.Abort)
		require.NoError(t, err)
		assert.Equal(t, 1, fired)
		require.Error(t, proxytest.Receive(t, aborted).err)
		assert.Equal(t, `broken by rule "hold-request"`, r.Next(linkapi.RequestSeen).Request.Error)

		held := r.start(t.Context(), "PUT", maps+"/a", "2")
		r.Next(linkapi.RuleFired)
		assert.Equal(t, http.StatusOK, r.do("GET", maps+"/a", "").status, "other requests go on")
		assert.Empty(t, landed)
		assert.Equal(t, 2, r.Disarm(rule, linkapi.Proceed))
		assert.Equal(t, http.StatusOK, proxytest.Receive(t, held).status)
		assert.Equal(t, "2", proxytest.Receive(t, landed))
	})
}

func TestHeldWriteOutlivesItsClient(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		r, landed := newStore(t, protocol)
		rule := r.Arm(linkapi.Rule{Action: linkapi.HoldRequest, Match: writes})
		held := r.start(t.Context(), "PUT", maps+"/a", "late")
		r.Next(linkapi.RuleFired)
		_, err := r.Reset(t.Context(), proxytest.LinkName)
		require.NoError(t, err)
		require.Error(t, proxytest.Receive(t, held).err)
		require.NoError(t, r.do("GET", maps+"/a", "").err)
		r.Next(linkapi.RequestSeen)

		r.Disarm(rule, linkapi.Proceed)
		assert.Equal(t, "late", proxytest.Receive(t, landed))
		assert.Equal(t, "late", r.Next(linkapi.RequestSeen).Request.ResourceVersion)
	})
}

func TestHeldReadEndsWithItsClient(t *testing.T) {
	r, _ := newStore(t, "h2")
	r.Arm(linkapi.Rule{Action: linkapi.HoldRequest})
	ctx, cancel := context.WithCancel(t.Context())
	r.start(ctx, "GET", maps, "")
	r.Next(linkapi.RuleFired)
	cancel()
	assert.Equal(t, "the client went away", r.Next(linkapi.RequestSeen).Request.Error)
}

func TestReplyIsHeldOnlyAfterAWriteHasLanded(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		r, landed := newStore(t, protocol)
		rule := r.Arm(linkapi.Rule{Action: linkapi.HoldReply, Match: writes, Times: 1})
		assert.Equal(t, http.StatusConflict, r.do("PUT", maps+"/a", "conflict").status)
		held := r.start(t.Context(), "PUT", maps+"/a", "7")
		assert.Equal(t, "7", r.Next(linkapi.RuleFired).Request.ResourceVersion)
		assert.Len(t, landed, 1)
		assert.Equal(t, http.StatusOK, r.do("PUT", maps+"/a", "8").status, "the rule is used up")
		assert.Empty(t, held)

		assert.Equal(t, 1, r.Disarm(rule, linkapi.Proceed))
		assert.Contains(t, proxytest.Receive(t, held).body, `"7"`)
	})
}

func TestDroppedReplyHidesAWriteThatLanded(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		r, landed := newStore(t, protocol)
		r.Arm(linkapi.Rule{Action: linkapi.DropReply, Match: writes})
		require.Error(t, r.do("POST", maps, "7").err)
		assert.Len(t, landed, 1)
		request := r.Next(linkapi.RequestSeen).Request
		assert.Equal(t, http.StatusOK, request.Status)
		assert.Equal(t, `broken by rule "drop-reply"`, request.Error)
	})
}

func TestFailAnswersTheNthMatchesOnly(t *testing.T) {
	r, landed := newStore(t, "h2")
	rule := r.Arm(linkapi.Rule{Action: linkapi.Fail, Match: writes, Nth: 2, Times: 2, Status: 429, RetryAfterSeconds: 3})
	var statuses []int
	for range 4 {
		require.Equal(t, http.StatusOK, r.do("GET", maps, "").status)
		got := r.do("PATCH", maps+"/a", "1")
		if statuses = append(statuses, got.status); got.status != http.StatusOK {
			assert.Equal(t, "3", got.header.Get("Retry-After"))
		}
	}
	assert.Equal(t, []int{200, 429, 429, 200}, statuses)
	assert.Len(t, landed, 2)
	assert.Equal(t, 2, r.Disarm(rule, linkapi.Proceed))
}

func TestOlderRuleGoesFirstAndTheOtherKeepsItsTurn(t *testing.T) {
	r, _ := newStore(t, "h2")
	r.Arm(linkapi.Rule{ID: "first", Action: linkapi.Fail, Times: 1, Status: 500})
	r.Arm(linkapi.Rule{ID: "second", Action: linkapi.Fail, Times: 1, Status: 503})
	for _, want := range []int{500, 503, 200} {
		assert.Equal(t, want, r.do("GET", "/", "").status)
	}
}

func TestRuleAppliesToItsOwnLink(t *testing.T) {
	r, _ := newStore(t, "http")
	r.Arm(linkapi.Rule{Action: linkapi.Fail, Status: 500})
	other, err := r.CreateLink(t.Context(), linkapi.Link{
		Name: "other", Listen: "127.0.0.1:0", Upstream: r.upstream.Listener.Addr().String(), Requests: &linkapi.RequestLayer{},
	})
	require.NoError(t, err)
	assert.Equal(t, 500, r.do("GET", "/", "").status)
	r.url = "http://" + other
	assert.Equal(t, 200, r.do("GET", "/", "").status)
}
