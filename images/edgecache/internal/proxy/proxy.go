// Package proxy relays Kubernetes requests to the API server, stores what comes back, and answers reads from the
// store while the API server is out of reach.
package proxy

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aftershock/aftershock/images/edgecache/internal/defect"
	"github.com/aftershock/aftershock/images/edgecache/internal/store"
)

// Proxy is the handler for clients. It answers /healthz itself, online or not.
type Proxy struct {
	upstream *Upstream
	store    *store.Store
	pages    pages
	defects  defect.Set
}

// New returns a proxy to upstream that keeps its cache in s.
func New(upstream *Upstream, s *store.Store, defects defect.Set) *Proxy {
	return &Proxy{upstream: upstream, store: s, defects: defects}
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/healthz" {
		_, _ = io.WriteString(w, "ok\n")
		return
	}
	req := parseRequest(r)
	if req.verb == verbWatch {
		p.serveWatch(w, r, req)
		return
	}
	if req.verb == verbGet && p.defects.On(defect.OnlineGetFromCache) {
		if l, err := p.lookUp(r.Context(), req); err == nil && len(l.Items) > 0 {
			writeJSON(w, http.StatusOK, l.Items[0].JSON())
			return
		}
	}
	ctx, cancel, err := p.upstream.whileOnline(r.Context())
	if err != nil {
		p.serveOffline(w, r, req)
		return
	}
	defer cancel()
	var inquiry *store.Inquiry
	if req.verb == verbGet || req.verb == verbDelete {
		inquiry = p.store.Inquire(req.collection, req.name)
		defer inquiry.Close()
	}

	relay := httputil.ReverseProxy{
		Transport:      p.upstream.transport,
		Rewrite:        func(pr *httputil.ProxyRequest) { p.rewrite(pr, req) },
		ModifyResponse: func(resp *http.Response) error { return p.intercept(resp, req, inquiry) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if r.Method == http.MethodGet || req.verb == verbToken {
				p.serveOffline(w, r, req)
				return
			}
			// Unlike a refusal, this must not suggest that nothing happened.
			writeStatus(w, http.StatusBadGateway, metav1.StatusReasonUnknown, fmt.Sprintf("the write may or may not have been applied: %v", err))
		},
	}
	relay.ServeHTTP(w, r.WithContext(ctx))
}

func (p *Proxy) rewrite(pr *httputil.ProxyRequest, req request) {
	pr.SetURL(p.upstream.url)
	if req.verb != verbOther {
		pr.Out.Header.Set("Accept", "application/json")
		pr.Out.Header.Del("Accept-Encoding") // The transport then asks for gzip itself, and unpacks it.
	}
}

// intercept queues a reply for the disk before the client sees any of it. So an orderly exit can store all that was
// delivered, and a reply that breaks off can still be answered from the cache.
func (p *Proxy) intercept(resp *http.Response, req request, inquiry *store.Inquiry) error {
	success := http.StatusOK <= resp.StatusCode && resp.StatusCode <= http.StatusAccepted
	if req.verb == verbOther || !success && resp.StatusCode != http.StatusNotFound {
		return nil
	}
	body, err := io.ReadAll(resp.Body)
	_ = resp.Body.Close()
	if err != nil {
		return err
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	switch {
	case inquiry != nil && showsAbsent(req, resp.StatusCode, body):
		inquiry.Absent()
	case success:
		p.recordReply(req, body)
	}
	return nil
}
