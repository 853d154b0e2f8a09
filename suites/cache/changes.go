package cache

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/aftershock/aftershock/suites/internal/faults"
)

func (d *driver) create(ctx context.Context, s Create) error {
	if ready, err := d.prepare(ctx, s.Resource, s.Namespace); !ready {
		return err
	}
	e := edit{value: d.world.Now(), labels: s.Labels, fields: s.Fields}
	u, err := newObject(s, e)
	if err != nil {
		return err
	}
	if s.Resource == nodes {
		d.dressNode(u)
	}
	if s.Client != "" {
		q := newRequest(s.Client, s.Resource, s.Namespace, s.Name, "")
		path := pathOf(s.Resource, s.Namespace)
		return d.write(ctx, q, write{verbCreate, http.MethodPost, path, u.Object, e, s.DryRun})
	}
	return d.change(ctx, s.Resource, func(ctx context.Context) error {
		if s.Resource == nodes {
			return d.createNode(ctx, u)
		}
		_, err := resourceOf(d.admin, s.Resource, s.Namespace).Create(ctx, u, metav1.CreateOptions{})
		return err
	})
}

func (d *driver) update(ctx context.Context, s Update) (err error) {
	if s.Client != "" {
		for i := 0; i < max(s.Times, 1) && err == nil; i++ {
			err = d.put(ctx, s)
		}
		return err
	}
	return d.change(ctx, s.Resource, func(ctx context.Context) (err error) {
		for i := 0; i < max(s.Times, 1) && err == nil; i++ {
			e := edit{value: d.world.Now(), labels: s.Labels, fields: s.Fields}
			err = d.mergePatch(ctx, s.Resource, s.Namespace, s.Name, e.patch(), e.subresource()...)
		}
		return err
	})
}

func (d *driver) mergePatch(ctx context.Context, resource, namespace, name string, patch any, sub ...string) error {
	data, err := json.Marshal(patch)
	if err == nil {
		client := resourceOf(d.admin, resource, namespace)
		_, err = client.Patch(ctx, name, types.MergePatchType, data, metav1.PatchOptions{}, sub...)
	}
	return err
}

// put replaces an object through the cache, as a client does that has its latest version.
func (d *driver) put(ctx context.Context, s Update) error {
	var u *unstructured.Unstructured
	err := d.change(ctx, s.Resource, func(ctx context.Context) (err error) {
		u, err = resourceOf(d.admin, s.Resource, s.Namespace).Get(ctx, s.Name, metav1.GetOptions{})
		return err
	})
	if err != nil || u == nil {
		return err
	}
	q := newRequest(s.Client, s.Resource, s.Namespace, s.Name, "")
	e := edit{value: d.world.Now(), labels: s.Labels, fields: s.Fields}
	merge(u.Object, e.patch())
	path := strings.Join(append([]string{q.objectPath()}, e.subresource()...), "/")
	return d.write(ctx, q, write{verbUpdate, http.MethodPut, path, u.Object, e, s.DryRun})
}

func (d *driver) patch(ctx context.Context, s Patch) error {
	q := newRequest(s.Client, s.Resource, s.Namespace, s.Name, s.Format)
	path, e := q.objectPath(), edit{value: d.world.Now(), labels: s.Labels}
	if s.Status {
		path += "/status"
	}
	return d.write(ctx, q, write{verbPatch, http.MethodPatch, path, e.patch(), e, s.DryRun})
}

// delete gives no grace period, since no kubelet would end it.
func (d *driver) delete(ctx context.Context, s Delete) error {
	var err error
	if s.Force {
		err = d.change(ctx, s.Resource, func(ctx context.Context) error {
			patch := edit{value: d.world.Now()}.patch()
			merge(patch["metadata"].(map[string]any), map[string]any{"finalizers": []any{}})
			return d.mergePatch(ctx, s.Resource, s.Namespace, s.Name, patch)
		})
	}
	if s.Client != "" {
		q := newRequest(s.Client, s.Resource, s.Namespace, s.Name, "")
		options := map[string]any{"apiVersion": "v1", "kind": "DeleteOptions", "gracePeriodSeconds": 0}
		if s.DryRun { // With a body, the API server does not read the query.
			options["dryRun"] = []string{metav1.DryRunAll}
		}
		w := write{verbDelete, http.MethodDelete, q.objectPath(), options, edit{}, s.DryRun}
		return errors.Join(err, d.write(ctx, q, w))
	}
	return errors.Join(err, d.change(ctx, s.Resource, func(ctx context.Context) error {
		return resourceOf(d.admin, s.Resource, s.Namespace).Delete(ctx, s.Name, *metav1.NewDeleteOptions(0))
	}))
}

// change makes a change on the API server and waits until the history shows it. A failure that the order of the
// steps explains is recorded and is no error, since a generator or a shrinker may give any order.
func (d *driver) change(ctx context.Context, resource string, write func(context.Context) error) error {
	if faults.Outage(d.world) {
		d.world.Record(clusterLane, refusal{Error: "the API server is stopped"})
		return nil
	}
	if ready, err := d.prepare(ctx, resource, ""); !ready {
		return err
	}
	bounded, cancel := context.WithTimeout(ctx, clusterWait)
	defer cancel()
	switch err := write(bounded); {
	case apierrors.IsNotFound(err), apierrors.IsAlreadyExists(err), apierrors.IsInvalid(err):
		d.world.Record(clusterLane, refusal{Error: err.Error()})
		return nil
	case err != nil:
		return fmt.Errorf("changing %s on the API server: %w", resource, err)
	}
	return d.followers[resource].await(ctx)
}

// A write is a change that a client sends through the cache.
type write struct {
	verb, method, path string
	body               map[string]any
	edit               edit
	dryRun             bool
}

func (d *driver) write(ctx context.Context, q request, w write) error {
	body, err := json.Marshal(w.body)
	if err != nil {
		return err
	}
	if ready, err := d.prepareCall(ctx, q.scope); !ready {
		return err
	}
	d.use(q.scope, false)
	r, err := d.call(ctx, func(ctx context.Context) reply {
		r, uri := d.beginReply(q, w.verb), w.path
		if w.dryRun {
			r.Verb = verbDryRun
		} else {
			r.Sent = w.edit.value
		}
		if w.dryRun && w.verb != verbDelete {
			uri += "?dryRun=All"
		}
		switch answer := d.exchange(ctx, &r, q, w.method, uri, body); {
		case answer == nil:
		case w.verb == verbDelete:
			r.Gone = !w.dryRun && len(answer.GetFinalizers()) == 0
		default:
			r.takeObject(answer)
		}
		return r
	})
	if !r.ok() || faults.Outage(d.world) {
		return err
	}
	return d.followers[q.Resource].await(ctx)
}
