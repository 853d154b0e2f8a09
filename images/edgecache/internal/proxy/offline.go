package proxy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/aftershock/aftershock/images/edgecache/internal/defect"
	"github.com/aftershock/aftershock/images/edgecache/internal/store"
)

func (p *Proxy) serveOffline(w http.ResponseWriter, r *http.Request, req request) {
	if req.verb == verbToken {
		p.serveToken(w, r, req)
		return
	}
	if r.Method != http.MethodGet {
		writeStatus(w, http.StatusForbidden, metav1.StatusReasonForbidden, errOffline.Error()+", so writes are refused")
		return
	}
	if req.verb == verbOther {
		refuse(w, store.ErrUnknown)
		return
	}
	if req.query.Get("continue") != "" {
		// The rest of an online list cannot come from the cache. This answer makes a client start the list again.
		writeStatus(w, http.StatusGone, metav1.StatusReasonExpired, errOffline.Error()+", so the list cannot be continued")
		return
	}
	l, err := p.lookUp(r.Context(), req)
	switch {
	case err != nil:
		refuse(w, err)
	case req.verb == verbList:
		writeList(w, req, l)
	case len(l.Items) == 0:
		writeStatus(w, http.StatusNotFound, metav1.StatusReasonNotFound, fmt.Sprintf("%s %q not found", req.collection.Resource, req.name))
	default:
		writeJSON(w, http.StatusOK, l.Items[0].JSON())
	}
}

// The cache holds no picture of one moment, and may hold none as new as a client asks for.
var (
	errNotExact = errors.New("the cache cannot list at an exact resource version")
	errTooOld   = errors.New("the cache is not known to have reached that resource version")
)

// lookUp returns what a request asks for, if the cache has that in a version that will do.
func (p *Proxy) lookUp(ctx context.Context, req request) (store.List, error) {
	wanted, _ := store.ParseVersion(req.query.Get("resourceVersion")) // With none, any will do.
	match := metav1.ResourceVersionMatch(req.query.Get("resourceVersionMatch"))
	if match == metav1.ResourceVersionMatchExact || match == "" && wanted > 0 && req.query.Has("limit") {
		return store.List{}, errNotExact
	}
	l, err := p.stored(ctx, req)
	if err == nil && l.Version < wanted {
		return store.List{}, errTooOld
	}
	return l, err
}

func (p *Proxy) stored(ctx context.Context, req request) (store.List, error) {
	if req.name != "" {
		return p.store.Get(ctx, req.collection, req.name)
	}
	if p.defects.On(defect.SelectorIgnoredOffline) {
		req.selector = store.Selector{}
	}
	l, err := p.store.List(ctx, req.collection, req.selector)
	if errors.Is(err, store.ErrUnknown) && p.defects.On(defect.UnknownAsEmpty) {
		return store.List{}, nil
	}
	return l, err
}

// placeholder returns an object that has only the kind and the version of a list.
func placeholder(req request, l store.List) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(req.apiVersion())
	object.SetKind(l.Kind)
	object.SetResourceVersion(strconv.FormatUint(l.Version, 10))
	return object
}

func writeList(w http.ResponseWriter, req request, l store.List) {
	items := make([]json.RawMessage, len(l.Items))
	for i, e := range l.Items {
		items[i] = e.JSON()
	}
	list := placeholder(req, l)
	if l.Kind != "" {
		list.SetKind(l.Kind + "List")
	}
	list.Object["items"] = items
	writeJSON(w, http.StatusOK, list.Object)
}

// refusal answers a version that cannot be served as the API server does, so that an informer asks again with none.
func refusal(cause error) metav1.Status {
	message := fmt.Sprintf("%v: %v", errOffline, cause)
	switch {
	case errors.Is(cause, errNotExact):
		return newStatus(http.StatusGone, metav1.StatusReasonExpired, message)
	case errors.Is(cause, errTooOld):
		status := newStatus(http.StatusGatewayTimeout, metav1.StatusReasonTimeout, message)
		status.Details = &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: metav1.CauseTypeResourceVersionTooLarge}}}
		return status
	}
	return newStatus(http.StatusServiceUnavailable, metav1.StatusReasonServiceUnavailable, message)
}

func refuse(w http.ResponseWriter, cause error) {
	status := refusal(cause)
	writeJSON(w, int(status.Code), status)
}

func newStatus(code int, reason metav1.StatusReason, message string) metav1.Status {
	return metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: int32(code), Reason: reason, Message: message,
	}
}

func writeStatus(w http.ResponseWriter, code int, reason metav1.StatusReason, message string) {
	writeJSON(w, code, newStatus(code, reason, message))
}

func writeJSON(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // It fails only when the client has left.
}
