package requests

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/aftershock/aftershock/images/harness/proxy/internal/kube"
	"github.com/aftershock/aftershock/internal/linkapi"
)

func describe(line string) linkapi.Request {
	method, target, _ := strings.Cut(line, " ")
	r := httptest.NewRequest(method, target, nil)
	r.Header.Set("User-Agent", "kubelet/v1")
	return kube.Describe(r)
}

func TestMatchSelectsRequests(t *testing.T) {
	const web = "/apis/apps/v1/namespaces/team/deployments/web"
	type m = linkapi.Match
	for _, test := range []struct {
		match   m
		yes, no string
	}{
		{m{Verb: "get"}, "GET /api/v1/nodes/a?watch=1", "GET /api/v1/nodes"},
		{m{Verb: "get"}, "GET /api/v1/namespaces/team", "GET /apis/apps/v1"},
		{m{Verb: "list"}, "GET /api/v1/nodes?watch=false", "GET /api/v1/nodes?watch=true"},
		{m{Verb: "list"}, "GET /api/v1/nodes?watch=1&sendInitialEvents=true", "GET /api/v2/nodes"},
		{m{Verb: "watch"}, "GET /api/v1/nodes?watch=1&sendInitialEvents=true", "GET /api/v1/nodes"},
		{m{Verb: "watch", Name: "a"}, "GET /api/v1/watch/nodes/a", "GET /api/v1/watch/nodes"},
		{m{Verb: "create"}, "POST /api/v1/nodes", "POST /nodes"},
		{m{Verb: "update"}, "PUT " + web, "PATCH " + web},
		{m{Verb: "patch"}, "PATCH " + web, "PUT " + web},
		{m{Verb: "delete"}, "DELETE /api/v1/nodes", "GET /api/v1/nodes"},
		{m{Verb: "write"}, "DELETE " + web, "DELETE " + web + "?dryRun=All"},
		{m{Verb: "write"}, "POST /config", "GET /config"},
		{m{Resource: "*"}, "GET " + web, "GET /apis/apps/v1"},
		{m{Resource: "deployments"}, "GET " + web, "GET /api/v1/nodes"},
		{m{Resource: "events.events.k8s.io"}, "GET /apis/events.k8s.io/v1/events", "GET /api/v1/events"},
		{m{Resource: "namespaces", Name: "team"}, "PUT /api/v1/namespaces/team/finalize", "GET /api/v1/namespaces/team/pods"},
		{m{Subresource: "status"}, "PUT " + web + "/status", "PUT " + web},
		{m{Subresource: linkapi.NoSubresource}, "PUT " + web, "PUT " + web + "/status"},
		{m{Namespace: "team"}, "GET " + web, "GET /apis/apps/v1/deployments"},
		{m{Name: "a"}, "GET /api/v1/nodes?fieldSelector=x%3Dy,metadata.name%3D%3Da", "GET /api/v1/nodes?fieldSelector=metadata.name!%3Da"},
		{m{Method: "post"}, "POST /config", "GET /config"},
		{m{Path: "/devices/*/config"}, "GET /devices/a/config?x=1", "GET /devices/a/b/config"},
		{m{Path: "/devices/*/**"}, "GET /devices/a/b/config", "GET /nodes/a/b"},
	} {
		assert.True(t, test.match.Selects(describe(test.yes), nil), "%+v should match %s", test.match, test.yes)
		assert.False(t, test.match.Selects(describe(test.no), nil), "%+v should not match %s", test.match, test.no)
	}
	assert.True(t, (m{UserAgent: "kubelet"}).Selects(describe("GET /"), nil))
	assert.False(t, (m{UserAgent: "kube-proxy"}).Selects(describe("GET /"), nil))
}

func TestMatchSelectsWatchEvents(t *testing.T) {
	watch := describe("GET /api/v1/pods?watch=1")
	modified := &linkapi.WatchEvent{Type: "MODIFIED", Namespace: "team", Name: "a"}
	bookmark := &linkapi.WatchEvent{Type: "BOOKMARK"}
	assert.True(t, (linkapi.Match{Resource: "pods", Namespace: "team", Name: "a"}).Selects(watch, modified))
	assert.False(t, (linkapi.Match{Name: "b"}).Selects(watch, modified))
	assert.False(t, (linkapi.Match{EventType: "DELETED"}).Selects(watch, modified))
	assert.False(t, (linkapi.Match{}).Selects(watch, bookmark))
	assert.True(t, (linkapi.Match{EventType: "BOOKMARK"}).Selects(watch, bookmark))
}
