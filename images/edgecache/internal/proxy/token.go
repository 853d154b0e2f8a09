package proxy

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/aftershock/aftershock/images/edgecache/internal/defect"
	"github.com/aftershock/aftershock/images/edgecache/internal/store"
)

// asTokenRequest files a token under a digest of its request, so that no other audience or pod is given it.
func (req request) asTokenRequest(r *http.Request) request {
	body, err := peek(r)
	req.verb, req.collection.Resource = verbToken, "tokens"
	req.name = fmt.Sprintf("%x", sha256.Sum256(append([]byte(req.name+"/"), body...)))
	if err != nil || len(body) == maxPeek || req.query.Has("dryRun") || !req.collection.Valid() {
		return request{}
	}
	return req
}

// recordToken takes a token's expiry for its version, so that the store keeps the one that lasts longest.
func (p *Proxy) recordToken(req request, body []byte) error {
	var issued authenticationv1.TokenRequest
	var object unstructured.Unstructured
	if err := json.Unmarshal(body, &issued); err != nil {
		return err
	}
	if err := object.UnmarshalJSON(body); err != nil {
		return err
	}
	object.SetName(req.name)
	object.SetNamespace(req.collection.Namespace)
	object.SetResourceVersion(strconv.FormatInt(issued.Status.ExpirationTimestamp.Unix(), 10))
	e, err := store.Present(&object)
	if err == nil {
		p.store.Put(req.collection, e)
	}
	return err
}

// serveToken gives the last token however old it is: a pod can start with it, and nothing else is to be had.
func (p *Proxy) serveToken(w http.ResponseWriter, r *http.Request, req request) {
	var issued authenticationv1.TokenRequest
	l, err := p.store.Get(r.Context(), req.collection, req.name)
	if err != nil || len(l.Items) == 0 || json.Unmarshal(l.Items[0].JSON(), &issued) != nil ||
		p.defects.On(defect.DueTokenDropped) && dueForRenewal(issued) {
		refuse(w, store.ErrUnknown)
		return
	}
	issued.Name, issued.ResourceVersion = "", ""
	writeJSON(w, http.StatusCreated, issued)
}

// dueForRenewal is true in the last fifth of a token's life, when a kubelet asks for the next.
func dueForRenewal(issued authenticationv1.TokenRequest) bool {
	seconds := issued.Spec.ExpirationSeconds
	return seconds != nil && time.Until(issued.Status.ExpirationTimestamp.Time) < time.Duration(*seconds)*time.Second/5
}
