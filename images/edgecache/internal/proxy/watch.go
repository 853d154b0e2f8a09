package proxy

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/aftershock/aftershock/images/edgecache/internal/defect"
	"github.com/aftershock/aftershock/images/edgecache/internal/store"
)

type event struct {
	Type   watch.EventType `json:"type"`
	Object json.RawMessage `json:"object"`
}

// A watcher serves one client's watch, over as many upstream watches as outages make necessary.
type watcher struct {
	*Proxy
	w   http.ResponseWriter
	r   *http.Request
	req request // Its query always describes what the client has yet to see.

	started bool          // The client has its response's header.
	initial []store.Entry // The streamed list so far.
	// stranded means that the client has part of an unordered snapshot, from which no watch can be resumed.
	stranded bool
}

func (p *Proxy) serveWatch(w http.ResponseWriter, r *http.Request, req request) {
	ctx := r.Context()
	if seconds, err := strconv.Atoi(req.query.Get("timeoutSeconds")); err == nil && seconds > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(seconds)*time.Second)
		defer cancel()
	}
	wr := &watcher{Proxy: p, w: w, r: r, req: req}
	for wr.relay(ctx) != nil && ctx.Err() == nil {
		if !wr.stranded && !wr.continueOffline(ctx) {
			return
		}
		if wr.stranded && wr.streamsList() {
			return // The client is not synced. Its next try is answered from the cache.
		}
		if p.upstream.awaitProbe(ctx) != nil || wr.stranded {
			return
		}
	}
}

func (wr *watcher) streamsList() bool { return wr.req.flag("sendInitialEvents") }

// relay passes on one upstream watch. It returns nil if the client's watch is over, and an error if the link broke.
func (wr *watcher) relay(ctx context.Context) error {
	ctx, cancel, err := wr.upstream.whileOnline(ctx)
	if err != nil {
		return err
	}
	defer cancel()
	resp, err := wr.open(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return wr.fail(resp.StatusCode, readStatus(resp))
	}

	wr.start()
	for decoder := json.NewDecoder(resp.Body); ; {
		var e event
		if err := decoder.Decode(&e); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if e.Type == watch.Error {
			var status metav1.Status
			if err := json.Unmarshal(e.Object, &status); err != nil {
				return err
			}
			return wr.fail(int(status.Code), status)
		}
		if err := wr.record(e); err != nil {
			slog.Warn("event not stored", "resource", wr.req.collection.Resource, "err", err)
		}
		wr.send(e.Type, e.Object)
	}
}

func (wr *watcher) open(ctx context.Context) (*http.Response, error) {
	target := wr.upstream.url.JoinPath(wr.r.URL.Path)
	target.RawQuery = wr.req.query.Encode()
	out, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, err
	}
	out.Header = wr.r.Header.Clone()
	out.Header.Set("Accept", "application/json")
	out.Header.Del("Accept-Encoding")
	out.Header.Del("Connection")
	return wr.upstream.transport.RoundTrip(out)
}

func readStatus(resp *http.Response) metav1.Status {
	var status metav1.Status
	if json.NewDecoder(resp.Body).Decode(&status) != nil || status.Kind != "Status" {
		return newStatus(resp.StatusCode, metav1.StatusReasonUnknown, resp.Status)
	}
	return status
}

// fail ends the watch with the API server's error. After a 410 Gone, that is how the client learns to list again.
func (wr *watcher) fail(code int, status metav1.Status) error {
	if code == http.StatusGone && wr.defects.On(defect.WatchGapIgnored) {
		wr.req.query.Del("resourceVersion")
		return errors.New(status.Message)
	}
	if wr.started {
		wr.send(watch.Error, status)
	} else {
		writeJSON(wr.w, code, status)
	}
	return nil
}

// record queues an event for the disk and moves the point from which the watch would resume.
func (wr *watcher) record(e event) error {
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(e.Object); err != nil {
		return err
	}
	listing := wr.streamsList()
	endsList := listing && e.Type == watch.Bookmark && object.GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true"
	from := wr.req.query.Get("resourceVersion")
	// A watch from no version starts with the present state, as additions in no order. Any other event comes after those.
	if listing && !endsList || !listing && e.Type == watch.Added && (from == "" || from == "0") {
		wr.stranded = true
	} else {
		wr.resumeFrom(object.GetResourceVersion())
	}

	var entry store.Entry
	var err error
	switch {
	case endsList:
		l := store.List{Kind: object.GetKind(), Items: wr.initial}
		wr.initial = nil
		if l.Version, err = store.ParseVersion(object.GetResourceVersion()); err != nil {
			return err
		}
		return wr.recordList(wr.req, l)
	case e.Type == watch.Bookmark:
		return nil
	case e.Type == watch.Deleted:
		entry, err = store.Gone(object, wr.req.selector)
	default:
		entry, err = store.Present(object)
	}
	if err != nil {
		return err
	}
	if listing {
		wr.initial = append(wr.initial, entry)
	}
	wr.store.Put(wr.req.collection, entry)
	return nil
}

func (wr *watcher) resumeFrom(version string) {
	wr.stranded = false
	wr.req.query.Set("resourceVersion", version)
	wr.req.query.Del("resourceVersionMatch")
	wr.req.query.Del("sendInitialEvents")
}

// continueOffline keeps the watch open with no API server, and sends the list from the cache if the client waits for
// one. It reports false if it had to end the watch with an error.
func (wr *watcher) continueOffline(ctx context.Context) bool {
	if !wr.streamsList() || wr.defects.On(defect.NoInitialEventsOffline) {
		wr.start()
		return true
	}
	l, err := wr.lookUp(ctx, wr.req)
	if err != nil {
		status := refusal(err)
		_ = wr.fail(int(status.Code), status)
		return false
	}
	wr.start()
	for _, e := range l.Items {
		wr.send(watch.Added, e.JSON())
	}
	end := placeholder(wr.req, l)
	end.SetAnnotations(map[string]string{metav1.InitialEventsAnnotationKey: "true"})
	wr.send(watch.Bookmark, end)
	wr.resumeFrom(end.GetResourceVersion())
	return true
}

func (wr *watcher) start() {
	if !wr.started {
		wr.started = true
		wr.w.Header().Set("Content-Type", "application/json")
		_ = http.NewResponseController(wr.w).Flush()
	}
}

// send ignores errors: when the client leaves, the request's context ends the watch.
func (wr *watcher) send(kind watch.EventType, object any) {
	_ = json.NewEncoder(wr.w).Encode(map[string]any{"type": kind, "object": object})
	_ = http.NewResponseController(wr.w).Flush()
}
