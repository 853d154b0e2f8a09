package world

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/faults"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/internal/linkapi"
)

// conflict holds a request while its object is written. The 409 is then the API server's own, and a watch event comes
// with it, for which a correct program may wait.
func (in *injector) conflict(ctx context.Context, s step.Conflict) error {
	if _, err := in.routesToAPIServer(ctx, s.Link); err != nil {
		return err
	}
	routes, err := in.findRoutes(ctx, s.Link, s.From)
	if err != nil {
		return err
	}
	s.APIVerb = cmp.Or(s.APIVerb, string(linkapi.Update))
	f := in.faults.begin(sharedLane(routes), describeRoutes(s.Verb(), routes))
	t := &trap{name: s.Name, fault: f, times: 1, holds: true, places: routePlaces(routes, faults.RequestHold(s.RequestMatch, "before"))}
	t.strike = func(p *place) func(context.Context) error {
		q := p.request
		return func(ctx context.Context) error {
			f.at(p.route.from.name)
			f.stage(history.Injected, "")
			defer f.heal("")
			// Where the object has gone, or a webhook refuses, the fault does not bite.
			if in.controlPlane.touch(ctx, q, fmt.Sprint("rival-", f.record.ID)) == nil {
				f.bit(fmt.Sprintf("wrote %s %s first", q.Resource, path.Join(q.Namespace, q.Name)))
			}
			return in.traps.remove(ctx, p, linkapi.Proceed)
		}
	}
	f.stage(history.Armed, "")
	return in.traps.set(ctx, t)
}

// touch gives the object of a request a new version, by adding a field manager. A label or an annotation would not do:
// many controllers copy those to their children, and never take them away.
func (p *controlPlane) touch(ctx context.Context, q linkapi.Request, manager string) error {
	client, err := discovery.NewDiscoveryClientForConfig(p.cluster.Access().Admin)
	if err != nil {
		return err
	}
	_, versioned, _ := strings.Cut(q.Path, "/"+cmp.Or(q.Group, "api")+"/")
	version, _, _ := strings.Cut(versioned, "/")
	patch, err := json.Marshal([]map[string]any{{"op": "add", "path": "/metadata/managedFields/-", "value": map[string]any{
		"manager": manager, "operation": metav1.ManagedFieldsOperationUpdate, "apiVersion": path.Join(q.Group, version),
		"fieldsType": "FieldsV1", "fieldsV1": json.RawMessage(`{"f:metadata":{"f:annotations":{"f:` + manager + `":{}}}}`),
	}}})
	if err != nil {
		return err
	}
	object := q.Path
	if q.Subresource != "" {
		object = path.Dir(object)
	}
	return client.RESTClient().Patch(types.JSONPatchType).AbsPath(object).Timeout(patience).Body(patch).Do(ctx).Error()
}
