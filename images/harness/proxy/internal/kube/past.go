package kube

import (
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/aftershock/aftershock/internal/linkapi"
)

// This file follows "Resource versions" in Kubernetes' API Concepts.

// PastVersion returns the version that a watch resumes from, or that a list
// asks for exactly. It is empty for a request that a compaction cannot fail.
func PastVersion(request linkapi.Request, query url.Values) string {
	version, match := query.Get("resourceVersion"), query.Get("resourceVersionMatch")
	paged := query.Get("limit") != "" && query.Get("limit") != "0"
	resumes := request.Verb == linkapi.Watch && !request.StreamedList
	exact := request.Verb == linkapi.List && (match == "Exact" || match == "" && paged)
	if version == "0" || !resumes && !exact {
		return ""
	}
	return version
}

var watchPath = regexp.MustCompile(`^/(api/v1|apis/[^/]+/[^/]+)/watch/`)

// OldestAccepted returns the oldest version at which a server may stand and yet serve a read. It reports false
// for any other request, for a consistent read, for a list of one exact version, and for a table.
func OldestAccepted(request linkapi.Request, r *http.Request) (uint64, bool) {
	query := r.URL.Query()
	version, err := strconv.ParseUint(query.Get("resourceVersion"), 10, 64)
	exact := request.Verb == linkapi.List && (query.Get("continue") != "" || PastVersion(request, query) != "")
	reads := r.Method == http.MethodGet && request.Verb != "" && request.Subresource == ""
	whole := !strings.Contains(r.Header.Get("Accept"), "as=Table")
	return version, err == nil && reads && whole && !exact && !watchPath.MatchString(r.URL.Path)
}

// GetsState reports whether the answer to a read that names a version holds, or starts with, the objects as they are.
func GetsState(request linkapi.Request, query url.Values) bool {
	return request.Verb != linkapi.Watch || request.StreamedList ||
		query.Get("resourceVersion") == "0" && !query.Has("sendInitialEvents")
}

var metadataOnly = regexp.MustCompile(`as=PartialObjectMetadata\b`)

// ListAt turns a read into a list of the same objects, in one page: at exactly that version or, with none, a
// consistent one.
func ListAt(request linkapi.Request, r *http.Request, version string) *http.Request {
	list, query := r.Clone(r.Context()), url.Values{}
	if request.Verb == linkapi.Get {
		list.URL.Path, list.URL.RawPath = path.Dir(path.Clean(r.URL.Path)), ""
		query.Set("fieldSelector", "metadata.name="+request.Name)
	} else {
		query = without(r.URL.Query(), "watch", "allowWatchBookmarks", "limit")
	}
	if version != "" {
		query.Set("resourceVersion", version)
		query.Set("resourceVersionMatch", "Exact")
	}
	list.URL.RawQuery = query.Encode()
	list.Header.Set("Accept", metadataOnly.ReplaceAllString(r.Header.Get("Accept"), "${0}List"))
	list.Header.Del("Accept-Encoding")
	return list
}

// WatchFrom turns a watch into one of the changes after that version.
func WatchFrom(r *http.Request, version string) *http.Request {
	watch, query := r.Clone(r.Context()), without(r.URL.Query())
	query.Set("resourceVersion", version)
	watch.URL.RawQuery = query.Encode()
	return watch
}

// without removes these keys, and those that say at which version to start.
func without(query url.Values, keys ...string) url.Values {
	for _, key := range append(keys, "resourceVersion", "resourceVersionMatch", "sendInitialEvents") {
		query.Del(key)
	}
	return query
}
