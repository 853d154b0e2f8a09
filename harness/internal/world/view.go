package world

import (
	"context"
	"fmt"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/internal/linkapi"
)

// freezeView lays one view on all the routes of a link, so that a standby which takes over finds it frozen too.
func (in *injector) freezeView(ctx context.Context, s step.FreezeView) error {
	routes, err := in.routesToAPIServer(ctx, s.Link)
	if err != nil {
		return err
	}
	version, err := in.controlPlane.version(ctx)
	if err != nil {
		return err
	}
	f := in.faults.begin(sharedLane(routes), describeRoutes(s.Verb(), routes))
	rule := linkapi.Rule{
		Action: linkapi.FreezeView, Match: linkapi.Match{Resource: s.Resource},
		Version: version, View: strconv.Itoa(f.record.ID),
	}
	if e := s.AfterEvent; e != nil {
		rule.After = &linkapi.Match{EventType: e.Type, Resource: e.Resource, Namespace: e.Namespace, Name: e.Object}
		rule.Nth = e.Nth
		f.stage(history.Armed, "")
	} else {
		f.stage(history.Injected, fmt.Sprintf("frozen at resourceVersion %d", version))
	}
	return in.traps.set(ctx, &trap{name: s.Name, fault: f, places: routePlaces(routes, rule), holds: true, lasts: s.For})
}

func (in *injector) routesToAPIServer(ctx context.Context, link string) ([]*route, error) {
	routes, err := in.findRoutes(ctx, link, "")
	if err == nil && routes[0].to != nil {
		return nil, fmt.Errorf("the link %q does not lead to the API server; name one that does", link)
	}
	return routes, err
}

// frozen records that the event has come for which a view waited.
func (ts *traps) frozen(e linkapi.Event) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, t := range ts.all {
		for _, p := range t.places {
			if p.id == e.Rule {
				t.fault.stage(history.Injected, "frozen after "+describeEvent(e))
			}
		}
	}
}

// version returns the cluster's present resource version.
func (p *controlPlane) version(ctx context.Context) (uint64, error) {
	client, err := dynamic.NewForConfig(p.cluster.Access().Admin)
	if err != nil {
		return 0, err
	}
	namespaces := client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "namespaces"})
	list, err := namespaces.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return 0, fmt.Errorf("ask the API server for its version: %w", err)
	}
	return strconv.ParseUint(list.GetResourceVersion(), 10, 64)
}
