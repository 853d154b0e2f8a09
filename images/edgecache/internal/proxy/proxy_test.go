package proxy

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/aftershock/aftershock/images/edgecache/internal/defect"
)

func TestRepliesAreServedOffline(t *testing.T) {
	r := newRig(t)
	r.relay(http.MethodGet, podsPath+"/got", pod("got", 1))
	r.relay(http.MethodPost, podsPath, pod("created", 2))
	r.relay(http.MethodPatch, podsPath+"/patched/status", pod("patched", 3))
	r.relay(http.MethodGet, podsPath+"?fieldSelector=metadata.name%3Dnamed", podList(5, "", pod("named", 4)))
	r.relay(http.MethodGet, podsPath+"?fieldSelector=metadata.name%3Dabsent", podList(5, ""))
	r.cut()

	for i, name := range []string{"got", "created", "patched", "named"} {
		r.wantBody(podsPath+"/"+name, pod(name, i+1))
	}
	r.wantBody(podsPath+"?fieldSelector=metadata.name%3Dgot", podList(1, "", pod("got", 1)))
	r.wantCode(podsPath+"/absent", http.StatusNotFound)
	r.wantCode(podsPath+"/unseen", http.StatusServiceUnavailable)
	r.wantCode(podsPath, http.StatusServiceUnavailable)
	r.wantCode("/version", http.StatusServiceUnavailable)
	r.wantCode("/healthz", http.StatusOK)
}

func TestATokenIsServedOfflineUntilItsEnd(t *testing.T) {
	const uri = "/api/v1/namespaces/ns/serviceaccounts/app/token"
	issued := `{"apiVersion":"authentication.k8s.io/v1","kind":"TokenRequest","spec":{"expirationSeconds":3600},` +
		`"status":{"token":"secret","expirationTimestamp":"` + time.Now().Add(10*time.Minute).Format(time.RFC3339) + `"}}`
	for want, defects := range map[int][]defect.Name{http.StatusCreated: nil, http.StatusServiceUnavailable: {defect.DueTokenDropped}} {
		r := newRig(t, defects...)
		r.relay(http.MethodPost, uri, issued)
		r.cut()
		code, body := r.do(http.MethodPost, uri)
		require.Equal(t, want, code)
		require.Equal(t, want == http.StatusCreated, strings.Contains(body, `"token":"secret"`))
		code, _ = r.do(http.MethodPost, strings.Replace(uri, "app", "other", 1))
		require.Equal(t, http.StatusServiceUnavailable, code)
	}
}

func TestATransportErrorFallsBackToTheCache(t *testing.T) {
	r := newRig(t)
	r.relay(http.MethodGet, podsPath+"/a", pod("a", 1))
	r.down.Store(true)
	r.wantBody(podsPath+"/a", pod("a", 1))
}

func TestPagesMakeOneList(t *testing.T) {
	for name, finish := range map[string]bool{"all pages": true, "first page": false} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.relay(http.MethodGet, podsPath+"?continue=stray", podList(4, "", pod("b", 2)))
			r.relay(http.MethodGet, podsPath+"?limit=1", podList(5, "next", pod("a", 1)))
			if finish {
				r.relay(http.MethodGet, podsPath+"?continue=next", podList(5, "", pod("b", 2)))
			}
			r.cut()
			r.wantCode(podsPath+"?continue=next", http.StatusGone)
			if finish {
				r.wantBody(podsPath, podList(5, "", pod("a", 1), pod("b", 2)))
			} else {
				r.wantCode(podsPath, http.StatusServiceUnavailable)
			}
		})
	}
}

func TestAnOlderFirstPageDoesNotCostAListUnderWay(t *testing.T) {
	r := newRig(t)
	r.relay(http.MethodGet, podsPath+"?limit=1", podList(5, "newer", pod("a", 1)))
	r.relay(http.MethodGet, podsPath+"?limit=1", podList(4, "older", pod("a", 1)))
	r.relay(http.MethodGet, podsPath+"?continue=newer", podList(5, "", pod("b", 2)))
	r.cut()
	r.wantBody(podsPath, podList(5, "", pod("a", 1), pod("b", 2)))
}

func TestDryRunIsNotStored(t *testing.T) {
	for want, defects := range map[int][]defect.Name{http.StatusServiceUnavailable: nil, http.StatusOK: {defect.DryRunCached}} {
		r := newRig(t, defects...)
		r.relay(http.MethodPut, podsPath+"/a?dryRun=All", pod("a", 1))
		r.cut()
		r.wantCode(podsPath+"/a", want)
	}
}

func TestAnAbsenceWithNoVersionIsStored(t *testing.T) {
	const held = `{"kind":"Pod","metadata":{"name":"a","namespace":"ns","resourceVersion":"2","finalizers":["x"]}}`
	for name, c := range map[string]struct {
		method, uri, reply string
		want               int
	}{
		"a get finds nothing":      {http.MethodGet, "/a", "", http.StatusNotFound},
		"in an old view":           {http.MethodGet, "/a?resourceVersion=0", "", http.StatusOK},
		"no such subresource":      {http.MethodGet, "/a/status", "", http.StatusOK},
		"a deletion":               {http.MethodDelete, "/a", `{"kind":"Status","status":"Success"}`, http.StatusNotFound},
		"a dry run":                {http.MethodDelete, "/a?dryRun=All", `{"kind":"Status"}`, http.StatusOK},
		"a finalizer keeps it yet": {http.MethodDelete, "/a", held, http.StatusOK},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.relay(http.MethodGet, podsPath, podList(1, "", pod("a", 1)))
			if c.reply != "" {
				r.replies.Store(podsPath+c.uri, c.reply)
			}
			r.do(c.method, podsPath+c.uri)
			r.cut()
			r.wantCode(podsPath+"/a", c.want)
		})
	}
}

func TestADryRunInADeletionsBodyIsSeen(t *testing.T) {
	options, err := (&metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}).Marshal()
	require.NoError(t, err)
	envelope, err := (&runtime.Unknown{Raw: options}).Marshal()
	require.NoError(t, err)
	for body, want := range map[string]bool{`{}`: true, `{"dryRun":["All"]}`: false, "k8s\x00" + string(envelope): false} {
		r := httptest.NewRequest(http.MethodDelete, podsPath+"/a", strings.NewReader(body))
		require.Equal(t, want, deletesForReal(r), body)
		again, err := io.ReadAll(r.Body)
		require.NoError(t, err)
		require.Equal(t, body, string(again))
	}
}

func TestAVersionThatTheCacheCannotVouchForIsRefused(t *testing.T) {
	r := newRig(t)
	r.relay(http.MethodGet, podsPath, podList(5, "", pod("a", 1)))
	r.cut()
	for query, want := range map[string]int{
		"?resourceVersion=0&limit=9":                    http.StatusOK,
		"?resourceVersion=5":                            http.StatusOK,
		"?resourceVersion=6":                            http.StatusGatewayTimeout,
		"/a?resourceVersion=6":                          http.StatusGatewayTimeout,
		"?resourceVersion=4&limit=9":                    http.StatusGone,
		"?resourceVersion=4&resourceVersionMatch=Exact": http.StatusGone,
	} {
		r.wantCode(podsPath+query, want)
	}
}

func TestUnknownAsEmpty(t *testing.T) {
	r := newRig(t, defect.UnknownAsEmpty)
	r.cut()
	r.wantCode(podsPath, http.StatusOK)
}

func TestParseRequest(t *testing.T) {
	for _, tc := range []struct {
		uri, agent, accept string
		verb               verb
		namespace, name    string
	}{
		{uri: "/api/v1/nodes", verb: verbList},
		{uri: "/api/v1/namespaces/x", verb: verbGet, name: "x"},
		{uri: "/api/v1/namespaces/x/status", verb: verbGet, name: "x"},
		{uri: "/apis/apps/v1/namespaces/x/deployments/d", verb: verbGet, namespace: "x", name: "d"},
		{uri: "/api/v1/nodes?watch=1&fieldSelector=metadata.name%3Dn", verb: verbWatch, name: "n"},
		{uri: "/api/v1/nodes?fieldSelector=metadata.name%3Dn&labelSelector=a", verb: verbList},
		{uri: "/api/v1/pods?fieldSelector=metadata.name%3Dn", verb: verbList},
		{uri: "/api/v1/nodes", accept: "application/vnd.kubernetes.protobuf, */*", verb: verbList},
		{uri: "/api/v1/nodes", accept: "application/json;as=Table;v=v1;g=meta.k8s.io,application/json"},
		{uri: "/api/v1/namespaces/x/pods/p/log"},
		{uri: "/apis/apps/v1"},
		{uri: "/api/v1/nodes?fieldSelector=metadata.name%3D../x"},
		{uri: "/api/v1/namespaces/../pods"},
		{uri: "/api/v1/nodes", agent: "../v1"},
	} {
		r := httptest.NewRequest(http.MethodGet, tc.uri, nil)
		r.Header.Set("User-Agent", tc.agent+"kubelet/v1")
		r.Header.Set("Accept", tc.accept)
		req := parseRequest(r)
		require.Equal(t, []any{tc.verb, tc.namespace, tc.name}, []any{req.verb, req.collection.Namespace, req.name}, "%+v", tc)
	}
}
