package cache

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

const online, offline, silent = http.StatusNotFound, http.StatusForbidden, 0

// statuses answers each request with the next of its statuses, and then with the last for ever.
type statuses struct {
	next    []int
	methods []string
}

func (s *statuses) RoundTrip(req *http.Request) (*http.Response, error) {
	status := s.next[min(len(s.methods), len(s.next)-1)]
	s.methods = append(s.methods, req.Method)
	if status == silent {
		return nil, context.DeadlineExceeded
	}
	w := httptest.NewRecorder()
	w.WriteHeader(status)
	return w.Result(), nil
}

type fakeNode struct {
	harness.Node
	cache     *statuses
	transport http.RoundTripper
}

func (fakeNode) Running() bool                { return true }
func (fakeNode) Disks() []string              { return nil }
func (n fakeNode) Client(string) *http.Client { return &http.Client{Transport: n.transport} }

// A fakeWorld gives each wait a hundred looks, and its clock gains a minute whenever it is read.
type fakeWorld struct {
	harness.World
	node   fakeNode
	faults []history.Span
	past   history.History

	now     time.Duration
	records []history.Record
}

func (w *fakeWorld) Nodes(string) []harness.Node       { return []harness.Node{w.node} }
func (w *fakeWorld) Timing(string) time.Duration       { return time.Minute }
func (w *fakeWorld) History() *history.History         { return &w.past }
func (w *fakeWorld) InForce() []history.Span           { return w.faults }
func (w *fakeWorld) Go(do func(context.Context) error) { _ = do(context.Background()) }

func (w *fakeWorld) Now() time.Duration {
	w.now += time.Minute
	return w.now
}

func (w *fakeWorld) Record(_ string, r history.Record) history.Event {
	w.records = append(w.records, r)
	return history.Event{}
}

func (w *fakeWorld) Await(ctx context.Context, want string, _ time.Duration, look func(context.Context) (string, bool)) error {
	for range 100 {
		if _, ok := look(ctx); ok {
			return nil
		}
	}
	return fmt.Errorf("%w for %s", harness.ErrUnmet, want)
}

func drive(fault string, answers ...int) (*driver, *fakeWorld) {
	w := &fakeWorld{node: fakeNode{cache: &statuses{next: answers}}}
	w.node.transport = w.node.cache
	if fault != "" {
		w.faults = []history.Span{{Verb: fault}}
	}
	return &driver{
		world: w, config: config{probe: probe{http.MethodDelete, "/probe", online, offline}},
		asked: []scope{kubelet}, delivered: map[scope]map[object]bool{},
		followers: map[string]*follower{nodes: {}},
	}, w
}

func TestACallWaitsForTheCacheToBeOnline(t *testing.T) {
	d, w := drive("", offline, silent, online)
	require.NoError(t, d.list(t.Context(), List{Resource: nodes}))
	require.Equal(t, []string{"DELETE", "DELETE", "DELETE", "GET"}, w.node.cache.methods)

	d, w = drive("", offline)
	require.ErrorIs(t, d.list(t.Context(), List{Resource: nodes}), harness.ErrUnmet)
	require.ErrorIs(t, d.watch(t.Context(), Watch{Resource: nodes}), harness.ErrUnmet)
	require.Empty(t, w.records)

	d, w = drive("partition", offline)
	require.NoError(t, d.list(t.Context(), List{Resource: nodes}))
	require.Equal(t, []string{"GET"}, w.node.cache.methods)
}

func TestQuietTakesRepliesFromTheCache(t *testing.T) {
	for name, c := range map[string]struct {
		fault   string
		answers []int
		probes  int
		quiets  int
	}{
		"online":             {"", []int{online}, settleLooks, 1},
		"offline":            {"partition", []int{offline}, settleLooks, 1},
		"silent for a while": {"", []int{online, silent, silent, online}, 2 + settleLooks, 1},
		"under a hold":       {"hold-disk", []int{online}, settleLooks, 0},
		"held as it starts":  {"hold-disk", []int{silent}, settleLooks, 0},
		"paused":             {"pause", []int{silent}, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			d, w := drive(c.fault, c.answers...)
			require.NoError(t, d.settle(t.Context(), Settle{}))
			require.Len(t, w.node.cache.methods, c.probes)
			require.Len(t, w.records, c.quiets)
		})
	}

	d, w := drive("", silent)
	require.ErrorIs(t, d.settle(t.Context(), Settle{}), harness.ErrUnmet)
	require.Empty(t, w.records)
}

func TestStayingOfflineIsBlamedOnTheCacheOnlyBesideAReadyAPIServer(t *testing.T) {
	for name, c := range map[string]struct {
		readyz []int
		blamed bool
	}{
		"ready":         {[]int{http.StatusOK}, true},
		"slow at first": {[]int{silent, silent, http.StatusOK}, true},
		"not ready":     {[]int{http.StatusInternalServerError}, false},
	} {
		t.Run(name, func(t *testing.T) {
			d, w := drive("", offline)
			d.server = readiness{&http.Client{Transport: &statuses{next: c.readyz}}, "http://apiserver/readyz"}
			if err := d.comesBack(t.Context()); c.blamed {
				require.ErrorIs(t, err, errNotRecovered)
				require.Len(t, w.records, 1)
				require.NotEmpty(t, w.records[0].(history.Recovery).Failure)
			} else {
				require.ErrorContains(t, err, "the API server itself was slow or not ready")
				require.Empty(t, w.records)
			}
		})
	}
}
