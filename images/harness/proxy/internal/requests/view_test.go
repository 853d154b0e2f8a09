package requests_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/images/harness/proxy/internal/proxytest"
	"github.com/aftershock/aftershock/internal/linkapi"
)

// listOf takes each object as name@version.
func listOf(version int, objects string) string {
	var items []string
	for object := range strings.FieldsSeq(objects) {
		name, at, _ := strings.Cut(object, "@")
		items = append(items, fmt.Sprintf(`{"metadata": {"name": %q, "resourceVersion": %q}}`, name, at))
	}
	return fmt.Sprintf(`{"metadata": {"resourceVersion": "%d"}, "items": [%s]}`, version, strings.Join(items, ","))
}

// twoMoments answers a list of an exact version with past and that status, and any other with present.
func twoMoments(status int, past, present string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Query().Get("resourceVersionMatch") != "Exact" {
			_, _ = io.WriteString(w, present)
			return
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, past)
	}
}

func TestStaleListNamesAChangeThatItHides(t *testing.T) {
	past := listOf(5, "b@1 d@2")
	for present, want := range map[string]linkapi.WatchEvent{
		"d@2":         {Type: "DELETED", Name: "b", ResourceVersion: "1"},
		"b@1 d@7":     {Type: "MODIFIED", Name: "d", ResourceVersion: "7"},
		"b@1 c@7 d@2": {Type: "ADDED", Name: "c", ResourceVersion: "7"},
		"e@7 b@1 d@2": {Type: "ADDED", Name: "e", ResourceVersion: "7"},
	} {
		r := newRoute(t, "http", twoMoments(http.StatusOK, past, listOf(9, present)))
		r.Arm(linkapi.Rule{Action: linkapi.FreezeView, Version: 5, Match: linkapi.Match{Resource: "configmaps"}})
		assert.Equal(t, listOf(9, present), r.do("GET", "/api/v1/nodes?resourceVersion=0", "").body, "another resource")
		assert.Equal(t, past, r.do("GET", maps+"?resourceVersion=0", "").body)
		assert.Equal(t, &want, r.Next(linkapi.RuleFired).Object)
	}
}

func TestServerThatCannotGiveThePastGivesThePresent(t *testing.T) {
	present := listOf(9, "a@7")
	for status, past := range map[int]string{http.StatusGone: "{}", http.StatusOK: listOf(8, "")} {
		r := newRoute(t, "http", twoMoments(status, past, present))
		view := r.Arm(linkapi.Rule{Action: linkapi.FreezeView, Version: 5})
		assert.Equal(t, present, r.do("GET", maps+"?resourceVersion=0", "").body)
		assert.Zero(t, r.Disarm(view, linkapi.Proceed))
	}
}

func TestViewsOfOneNameFreezeTogether(t *testing.T) {
	r := newRoute(t, "http", func(w http.ResponseWriter, req *http.Request) {
		if !req.URL.Query().Has("watch") {
			twoMoments(http.StatusOK, listOf(5, ""), listOf(9, "a@7"))(w, req)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"type":"DELETED","object":{"metadata":{"name":"a","resourceVersion":"5"}}}`+"\n")
	})
	standby, err := r.CreateLink(t.Context(), linkapi.Link{
		Name: "standby", Listen: "127.0.0.1:0", Upstream: r.upstream.Listener.Addr().String(), Requests: &linkapi.RequestLayer{},
	})
	require.NoError(t, err)
	for _, link := range []string{proxytest.LinkName, "standby"} {
		require.NoError(t, r.AddRule(t.Context(), linkapi.Rule{
			ID: link, Link: link, Action: linkapi.FreezeView, Version: 1, After: &linkapi.Match{}, View: "both",
		}))
	}
	assert.Equal(t, listOf(9, "a@7"), r.do("GET", maps+"?resourceVersion=0", "").body, "it is not frozen yet")
	r.line(r.watch(maps + "?watch=1"))
	r.url = "http://" + standby
	assert.Equal(t, listOf(5, ""), r.do("GET", maps+"?resourceVersion=0", "").body)
}
