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
	if r.Method != http.MethodGet {
		writeStatus(w, http.StatusForbidden, metav1.StatusReasonForbidden, errOffline.Error()+", so writes are refused")
		return
	}
	if req.verb == verbOther {
		writeJSON(w, http.StatusServiceUnavailable, unavailable(store.ErrUnknown))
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
		writeJSON(w, http.StatusServiceUnavailable, unavailable(err))
	case req.verb == verbList:
		writeList(w, req, l)
	case len(l.Items) == 0:
		writeStatus(w, http.StatusNotFound, metav1.StatusReasonNotFound, fmt.Sprintf("%s %q not found", req.collection.Resource, req.name))
	default:
		writeJSON(w, http.StatusOK, l.Items[0].JSON())
	}
}

func (p *Proxy) lookUp(ctx context.Context, req request) (store.List, error) {
	if req.name != "" {
		return p.store.Get(ctx, req.collection, req.name)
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

func unavailable(cause error) metav1.Status {
	return newStatus(http.StatusServiceUnavailable, metav1.StatusReasonServiceUnavailable, fmt.Sprintf("%v: %v", errOffline, cause))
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
