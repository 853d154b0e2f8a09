// Package kube reads and writes the few parts of the Kubernetes API's wire
// formats that the proxy needs. It knows no resource, so custom ones work alike.
package kube

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/aftershock/aftershock/internal/linkapi"
)

// Describe tells what a request asks for, from its method, URL and user agent.
func Describe(r *http.Request) linkapi.Request {
	request := linkapi.Request{Method: r.Method, Path: r.URL.Path, UserAgent: r.UserAgent()}
	parts := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	switch {
	case len(parts) > 2 && parts[0] == "api" && parts[1] == "v1":
		parts = parts[2:]
	case len(parts) > 3 && parts[0] == "apis":
		request.Group, parts = parts[1], parts[3:]
	default:
		return request
	}
	watches := len(parts) > 1 && parts[0] == "watch"
	if watches {
		parts = parts[1:]
	}
	if len(parts) > 2 && parts[0] == "namespaces" && parts[2] != "status" && parts[2] != "finalize" {
		request.Namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "")
	request.Resource, request.Name, request.Subresource = parts[0], parts[1], parts[2]

	query := r.URL.Query()
	switch r.Method {
	case http.MethodGet, http.MethodHead:
		switch {
		case watches || request.Name == "" && isTrue(query, "watch"):
			request.Verb, request.StreamedList = linkapi.Watch, isTrue(query, "sendInitialEvents")
		case request.Name == "":
			request.Verb = linkapi.List
		default:
			request.Verb = linkapi.Get
		}
		if request.Name == "" {
			request.Name = selectedName(query.Get("fieldSelector"))
		}
	case http.MethodPost:
		request.Verb = linkapi.Create
	case http.MethodPut:
		request.Verb = linkapi.Update
	case http.MethodPatch:
		request.Verb = linkapi.Patch
	case http.MethodDelete:
		request.Verb = linkapi.Delete
	}
	request.DryRun = linkapi.Changes(r.Method) && query.Has("dryRun")
	oldest, accepted := OldestAccepted(request, r)
	request.AnyVersion = accepted && oldest == 0
	return request
}

// isTrue reads a flag as the API server does: all but "0" and "false" is true.
func isTrue(query url.Values, key string) bool {
	return query.Has(key) && query.Get(key) != "0" && !strings.EqualFold(query.Get(key), "false")
}

func selectedName(selector string) string {
	for term := range strings.SplitSeq(selector, ",") {
		if name, ok := strings.CutPrefix(term, "metadata.name="); ok {
			return strings.TrimPrefix(name, "=")
		}
	}
	return ""
}
