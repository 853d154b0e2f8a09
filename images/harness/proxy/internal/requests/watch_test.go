package requests_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/images/harness/proxy/internal/proxytest"
	"github.com/aftershock/aftershock/internal/linkapi"
)

const gone = `{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","metadata":{},"status":"Failure",` +
	`"code":410,"reason":"Expired","message":"too old resource version"}}` + "\n"

func modified(name string) string {
	return fmt.Sprintf(`{"type":"MODIFIED","object":{"metadata":{"name":%q}}}`+"\n", name)
}

// watchOf serves watches that change these objects and stay open, and lists whose version is the query's "at".
func watchOf(names ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if !r.URL.Query().Has("watch") {
			_, _ = fmt.Fprintf(w, `{"items": [], "metadata": {"resourceVersion": %q}}`, r.URL.Query().Get("at"))
			return
		}
		for _, name := range names {
			_, _ = io.WriteString(w, modified(name))
		}
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
}

func (r *route) watch(path string) *bufio.Reader {
	resp, err := r.open(r.t.Context(), "GET", path, "")
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = resp.Body.Close() })
	return bufio.NewReader(resp.Body)
}

func (r *route) line(from *bufio.Reader) string {
	line, err := from.ReadString('\n')
	require.NoError(r.t, err)
	return line
}

func (r *route) endWatches(match linkapi.Match) int {
	ended, err := r.EndWatches(r.t.Context(), proxytest.LinkName, match)
	require.NoError(r.t, err)
	return ended
}

func TestHeldEventKeepsItsPlaceAndDroppedEventIsGone(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		r := newRoute(t, protocol, watchOf("a", "b", "c", "d"))
		hold := r.Arm(linkapi.Rule{Action: linkapi.HoldEvent, Nth: 2, Times: 1})
		r.Arm(linkapi.Rule{Action: linkapi.DropEvent, Match: linkapi.Match{Name: "c"}})
		events := r.watch(maps + "?watch=1")
		assert.Equal(t, modified("a"), r.line(events))
		assert.Equal(t, &linkapi.WatchEvent{Type: "MODIFIED", Name: "b"}, r.Next(linkapi.RuleFired).Object)

		r.Disarm(hold, linkapi.Proceed)
		assert.Equal(t, modified("b"), r.line(events))
		assert.Equal(t, modified("d"), r.line(events))
	})
}

func TestAbortedEventBreaksItsWatch(t *testing.T) {
	r := newRoute(t, "h2", watchOf("a"))
	hold := r.Arm(linkapi.Rule{Action: linkapi.HoldEvent})
	events := r.watch(maps + "?watch=1")
	r.Next(linkapi.RuleFired)
	r.Disarm(hold, linkapi.Abort)
	rest, err := io.ReadAll(events)
	require.Error(t, err)
	assert.Empty(t, rest)
	assert.Zero(t, r.endWatches(linkapi.Match{}))
}

func TestEndWatchesDiscardsHeldEventsAndSparesOtherWatches(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		r := newRoute(t, protocol, watchOf("a"))
		r.Arm(linkapi.Rule{Action: linkapi.HoldEvent, Times: 1})
		held := r.watch(maps + "?watch=1")
		r.Next(linkapi.RuleFired)
		idle, other := r.watch(maps+"?watch=1"), r.watch("/api/v1/nodes?watch=1")
		r.line(idle)
		r.line(other)

		assert.Equal(t, 2, r.endWatches(linkapi.Match{Resource: "configmaps"}))
		for _, ended := range []io.Reader{held, idle} {
			rest, err := io.ReadAll(ended)
			require.NoError(t, err)
			assert.JSONEq(t, gone, string(rest))
		}
		assert.Equal(t, 1, r.endWatches(linkapi.Match{}))
	})
}

func TestOldVersionsStayExpired(t *testing.T) {
	r := newRoute(t, "h2", watchOf("a"))
	resume := func(version string) string { return r.line(r.watch(maps + "?watch=1&resourceVersion=" + version)) }
	list := func(query string) int { return r.do("GET", maps+"?"+query, "").status }
	r.endWatches(linkapi.Match{Resource: "configmaps"})

	assert.JSONEq(t, gone, resume("10"), "nothing has been listed")
	assert.Equal(t, http.StatusGone, r.Next(linkapi.RequestSeen).Request.Status)
	assert.Equal(t, modified("a"), r.line(r.watch("/api/v1/nodes?watch=1&resourceVersion=10")), "another resource")
	assert.Equal(t, http.StatusGone, list("at=10&resourceVersion=10&resourceVersionMatch=Exact"))
	assert.Equal(t, http.StatusGone, list("at=10&resourceVersion=10&limit=500"))
	assert.Equal(t, http.StatusOK, list("at=10&continue=page2"))
	assert.JSONEq(t, gone, resume("10"), "a later page is not a new list")

	assert.Equal(t, http.StatusOK, list("at=20&resourceVersion=10"))
	assert.JSONEq(t, gone, resume("10"), "the client listed, but kept its old version")
	assert.Equal(t, modified("a"), resume("20"))
	assert.Equal(t, modified("a"), resume("100"))

	assert.Equal(t, http.StatusOK, list("at=5"))
	assert.Equal(t, modified("a"), resume("5"), "the store was restored to an earlier state")

	r.endWatches(linkapi.Match{Resource: "configmaps"})
	assert.JSONEq(t, gone, resume("20"))
	assert.Equal(t, modified("a"), resume("0"), "a watch from scratch")
}

func TestListFromBeforeTheCompactionRevivesNothing(t *testing.T) {
	started, finish := make(chan struct{}), make(chan struct{})
	r := newRoute(t, "h2", func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Query().Has("at") {
			close(started)
			<-finish
		}
		watchOf("a")(w, req)
	})
	slow := r.start(t.Context(), "GET", maps+"?at=10", "")
	proxytest.Receive(t, started)
	r.endWatches(linkapi.Match{})
	close(finish)
	require.NoError(t, proxytest.Receive(t, slow).err)
	assert.JSONEq(t, gone, r.line(r.watch(maps+"?watch=1&resourceVersion=10")))
}
