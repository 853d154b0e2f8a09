package cache

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	// origin is any address: a node's client sends every request to that node.
	origin = "http://" + role
	// patience is how long a step waits for a call that a hold may have caught, before it leaves it running.
	patience = 200 * time.Millisecond
	// maxPages ends a list whose continue tokens lead nowhere.
	maxPages = 1000
)

func (d *driver) get(ctx context.Context, s Get) error {
	sc := d.use(s.Client, s.Resource, s.Name)
	return d.call(ctx, func(ctx context.Context) reply { return d.fetchObject(ctx, sc) })
}

func (d *driver) list(ctx context.Context, s List) error {
	sc := d.use(s.Client, s.Resource, "")
	return d.call(ctx, func(ctx context.Context) reply {
		d.world.Record(sc.Client, listing{sc})
		return d.fetchList(ctx, sc, s.PageSize)
	})
}

func (d *driver) patch(ctx context.Context, s Patch) error {
	sc, body := d.use(s.Client, s.Resource, s.Name), valuePatch(d.nextValue())
	return d.call(ctx, func(ctx context.Context) reply {
		r, uri := reply{Scope: sc, Verb: verbPatch, Began: d.world.Now()}, pathOf(sc.Resource)+"/"+sc.Name
		if s.DryRun {
			r.Verb, uri = verbDryRun, uri+"?dryRun=All"
		}
		return d.exchangeObject(ctx, r, http.MethodPatch, uri, body)
	})
}

// call makes a call through the cache and records its reply. It waits for that unless a hold is in force, which only
// a later step can release.
func (d *driver) call(ctx context.Context, fetch func(context.Context) reply) error {
	if err := d.awaitOnlineUnlessFaulted(ctx); err != nil {
		return err
	}
	done := make(chan struct{})
	d.calls.Add(1)
	d.world.Go(func(ctx context.Context) error {
		defer close(done)
		defer d.calls.Add(-1)
		d.recordReply(fetch(ctx))
		return nil
	})
	for {
		select {
		case <-done:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(patience):
			if d.inForce(holdsUp) {
				return nil
			}
		}
	}
}

func (d *driver) fetchObject(ctx context.Context, s scope) reply {
	r := reply{Scope: s, Verb: verbGet, Began: d.world.Now()}
	return d.exchangeObject(ctx, r, http.MethodGet, pathOf(s.Resource)+"/"+s.Name, nil)
}

func (d *driver) exchangeObject(ctx context.Context, r reply, method, uri string, body []byte) reply {
	var u unstructured.Unstructured
	if d.exchange(ctx, &r, method, uri, body, &u) {
		r.Objects = []object{reduce(&u)}
	}
	return r
}

func (d *driver) fetchList(ctx context.Context, s scope, pageSize int) reply {
	r, query := reply{Scope: s, Verb: verbList, Began: d.world.Now()}, url.Values{}
	if s.Name != "" {
		query.Set("fieldSelector", "metadata.name="+s.Name)
	}
	if pageSize > 0 {
		query.Set("limit", strconv.Itoa(pageSize))
	}
	var objects []object
	for range maxPages {
		var page listBody
		if !d.exchange(ctx, &r, http.MethodGet, pathOf(s.Resource)+"?"+query.Encode(), nil, &page) {
			return r
		}
		for _, item := range page.Items {
			objects = append(objects, reduce(&unstructured.Unstructured{Object: item}))
		}
		if page.Metadata.Continue == "" {
			r.Objects, r.Version = objects, parseVersion(page.Metadata.ResourceVersion)
			return r
		}
		r.Paged = true
		query.Set("continue", page.Metadata.Continue)
	}
	r.Garbled, r.Error = true, "the list's pages never end"
	return r
}

// listBody asks no more of a list than a typed client does, which needs no kind.
type listBody struct {
	Metadata metav1.ListMeta  `json:"metadata"`
	Items    []map[string]any `json:"items"`
}

// exchange sends one request, notes its outcome in r, and reports whether it could decode a success.
func (d *driver) exchange(ctx context.Context, r *reply, method, uri string, body []byte, into any) bool {
	status, answer, err := d.send(ctx, r.Scope.Client, method, uri, body)
	r.Status = status
	if err != nil {
		r.Error = err.Error()
		return false
	}
	if status != http.StatusOK {
		var failure metav1.Status
		_ = json.NewDecoder(bytes.NewReader(answer)).Decode(&failure) // The message is only for people.
		r.Error = failure.Message
		return false
	}
	if err := json.Unmarshal(answer, into); err != nil {
		r.Garbled, r.Error = true, fmt.Sprintf("with a body of %d bytes that does not decode: %.100v", len(answer), err)
		return false
	}
	return true
}

// send is plain HTTP, since client-go would retry and so hide answers. The status is 0 with an error.
func (d *driver) send(ctx context.Context, client, method, uri string, body []byte) (status int, answer []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, d.world.Timing("request"))
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, origin+uri, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	req.Header.Set("User-Agent", client)
	req.Header.Set("Accept", "application/json")
	if body != nil {
		req.Header.Set("Content-Type", "application/merge-patch+json")
	}
	resp, err := (&http.Client{Transport: d.transport()}).Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	if answer, err = io.ReadAll(resp.Body); err != nil {
		return 0, nil, err
	}
	return resp.StatusCode, answer, nil
}
