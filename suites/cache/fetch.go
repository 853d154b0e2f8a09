package cache

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
)

const (
	// origin is any address: a node's client sends every request to that node.
	origin = "http://" + role
	// maxPages ends a list whose continue tokens lead nowhere.
	maxPages = 1000
)

func (d *driver) beginReply(q request, verb string) reply {
	return reply{Scope: q.scope, Verb: verb, Match: q.match, Wanted: q.wanted, Began: d.world.Now()}
}

func (q request) objectPath() string {
	namespace, name := splitKey(q.Name)
	return pathOf(q.Resource, namespace) + "/" + url.PathEscape(name)
}

func (q request) versionQuery() url.Values {
	if q.match == "" {
		return url.Values{}
	}
	return url.Values{"resourceVersion": {strconv.FormatUint(q.wanted, 10)}}
}

func (d *driver) fetchObject(ctx context.Context, q request) reply {
	r := d.beginReply(q, verbGet)
	if body := d.exchange(ctx, &r, q, http.MethodGet, q.objectPath()+"?"+q.versionQuery().Encode(), nil); body != nil {
		r.takeObject(body)
	}
	return r
}

func (d *driver) fetchList(ctx context.Context, q request) reply {
	r, query := d.beginReply(q, verbList), q.versionQuery()
	for key, value := range map[string]string{
		"labelSelector":        q.Labels,
		"fieldSelector":        q.fieldSelector(),
		"resourceVersionMatch": map[string]string{matchNotOlder: "NotOlderThan", matchExact: "Exact"}[q.match],
		"limit":                strconv.Itoa(q.pageSize),
	} {
		if value != "" && value != "0" {
			query.Set(key, value)
		}
	}
	var objects []object
	for n := 1; n <= maxPages; n++ {
		page := d.exchange(ctx, &r, q, http.MethodGet, pathOf(q.Resource, q.namespace())+"?"+query.Encode(), nil)
		if page == nil || !r.expect(page, "List") {
			return r
		}
		objects = append(objects, r.items(page)...)
		if page.GetContinue() == "" || n == q.pages {
			r.Objects, r.Version = objects, parseVersion(page.GetResourceVersion())
			r.Abandoned = page.GetContinue() != ""
			return r
		}
		r.Paged = true
		query.Set("continue", page.GetContinue())
		query.Del("resourceVersion")
		query.Del("resourceVersionMatch")
	}
	r.Garbled, r.Error = true, "the list's pages never end"
	return r
}

// expect reports whether a body is of a kind that was asked for. Like a typed client, it needs no kind to be named.
func (r *reply) expect(body *unstructured.Unstructured, suffix string) bool {
	kinds := []string{groupVersion(r.Scope.Resource).String() + " " + resources[r.Scope.Resource].kind + suffix}
	switch r.Scope.Form {
	case asMetadata:
		kinds = append(kinds, "meta.k8s.io/v1 PartialObjectMetadata"+suffix)
	case asTable:
		kinds = append(kinds, "meta.k8s.io/v1 Table")
	}
	if kind := body.GetAPIVersion() + " " + body.GetKind(); body.GetKind() != "" && !slices.Contains(kinds, kind) {
		r.Foreign, r.Error = true, "with a "+kind
	}
	return !r.Foreign
}

// items returns the objects of a list, or of a table's rows.
func (r *reply) items(body *unstructured.Unstructured) (objects []object) {
	items, _ := body.Object["items"].([]any)
	rows, _ := body.Object["rows"].([]any)
	for _, row := range rows {
		cells, _ := row.(map[string]any)
		items = append(items, cells["object"])
	}
	for _, item := range items {
		content, _ := item.(map[string]any)
		objects = append(objects, r.Scope.reduce(&unstructured.Unstructured{Object: content}))
	}
	return objects
}

func (r *reply) takeObject(body *unstructured.Unstructured) {
	if !r.expect(body, "") {
		return
	}
	if r.Objects = r.items(body); len(r.Objects) == 0 {
		r.Objects = []object{r.Scope.reduce(body)}
	}
}

// exchange sends one request and notes its outcome in r. It returns the body of a success, or nil.
func (d *driver) exchange(
	ctx context.Context, r *reply, q request, method, uri string, send []byte,
) *unstructured.Unstructured {
	status, answer, err := d.send(ctx, q, method, uri, send)
	r.Status = status
	if err != nil {
		r.Error = err.Error()
		return nil
	}
	var body unstructured.Unstructured
	err = json.Unmarshal(answer, &body.Object)
	switch {
	case !succeeded(status):
		r.Error, _ = body.Object["message"].(string) // It is only for people.
	case err != nil || body.Object == nil:
		r.Garbled, r.Error = true, fmt.Sprintf("with a body of %d bytes that does not decode: %.100v", len(answer), err)
	default:
		return &body
	}
	return nil
}

// send is plain HTTP, since client-go would retry and so hide answers. The status is 0 with an error.
func (d *driver) send(
	ctx context.Context, q request, method, uri string, body []byte,
) (status int, answer []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, d.world.Timing("request"))
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, origin+uri, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	if method == http.MethodPatch {
		req.Header.Set("Content-Type", "application/merge-patch+json")
	} else if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := d.clientFor(q).Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	if answer, err = io.ReadAll(resp.Body); err != nil {
		return 0, nil, err
	}
	return resp.StatusCode, answer, nil
}
