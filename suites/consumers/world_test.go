package consumers

import (
	"context"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic/fake"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

// A fakeWorld has one controller with no lease, and a gateway that gives one
// status to every request. Each look takes a second of its clock, which is a beat.
type fakeWorld struct {
	harness.World
	past    history.History
	now     time.Duration
	status  int
	inForce []history.Span
	// tick runs before each look.
	tick func()
}

func (w *fakeWorld) Now() time.Duration          { return w.now }
func (w *fakeWorld) Timing(string) time.Duration { return time.Second }
func (w *fakeWorld) History() *history.History   { return &w.past }
func (w *fakeWorld) InForce() []history.Span     { return w.inForce }
func (w *fakeWorld) Nodes(string) []harness.Node { return []harness.Node{fakeNode{world: w}} }

func (w *fakeWorld) Record(lane string, r history.Record) history.Event {
	return w.past.Add(w.now, lane, r)
}

func (w *fakeWorld) Await(ctx context.Context, _ string, within time.Duration, look func(context.Context) (string, bool)) error {
	for end := w.now + within; w.now < end; {
		w.now += time.Second
		w.tick()
		if _, done := look(ctx); done {
			return nil
		}
	}
	return harness.ErrUnmet
}

func (w *fakeWorld) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: w.status, Body: http.NoBody}, nil
}

type fakeNode struct {
	harness.Node
	world *fakeWorld
}

func (fakeNode) Name() string                 { return "controller-1" }
func (fakeNode) Running() bool                { return true }
func (n fakeNode) Client(string) *http.Client { return &http.Client{Transport: n.world} }

// newFakeDriver returns a driver whose view is right, with the reference's numbers of beats.
func newFakeDriver() (*driver, *fakeWorld, *fake.FakeDynamicClient) {
	w := &fakeWorld{status: http.StatusUnauthorized, tick: func() {}}
	p := configOf(reference).protocol
	api := fake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), map[schema.GroupVersionResource]string{p.resource: "ConsumerList"})
	consumers := api.Resource(p.resource)
	return &driver{
		world: w, consumers: consumers, prober: newProber(w, p), election: &election{world: w},
		observer: &observer{world: w, consumers: consumers, protocol: p, last: map[types.UID]sighting{}},
		config:   config{protocol: p, calmBeats: 4, patienceBeats: 12, pass: 30 * time.Second, beatsPerList: 3, deadline: time.Minute},
	}, w, api
}
