package proxy

import (
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/aftershock/aftershock/images/edgecache/internal/store"
)

type verb int

const (
	verbOther verb = iota // relayed, but neither stored nor answered offline
	verbGet
	verbList
	verbWatch
	verbWrite // create, update or patch
	verbDelete
	verbToken // a request for a service account's token
)

// request is what a client's request means to the cache.
type request struct {
	verb       verb
	collection store.Collection
	// name comes from the path, or from a field selector that names one object and nothing else.
	name        string
	subresource string
	selector    store.Selector
	query       url.Values
}

func parseRequest(r *http.Request) request {
	component, _, _ := strings.Cut(strings.ToLower(r.UserAgent()), "/")
	req := request{collection: store.Collection{Component: component}, query: r.URL.Query()}
	switch {
	case !req.parsePath(r.URL.Path) || !acceptsPlainJSON(r.Header.Get("Accept")):
		return request{}
	case r.Method == http.MethodPost && req.collection.Resource == "serviceaccounts" && req.subresource == "token":
		return req.asTokenRequest(r)
	case req.subresource != "" && req.subresource != "status":
		return request{}
	case r.Method == http.MethodPost, r.Method == http.MethodPut, r.Method == http.MethodPatch:
		req.verb = verbWrite
	case r.Method == http.MethodDelete && req.name != "" && deletesForReal(r):
		req.verb = verbDelete
	case r.Method != http.MethodGet, r.Header.Get("Upgrade") != "":
		return request{}
	case req.name != "":
		req.verb = verbGet
	case !req.parseSelectors():
		return request{}
	case req.flag("watch"):
		req.verb = verbWatch
	default:
		req.verb = verbList
	}
	if !req.collection.Valid() || req.name != "" && !store.ValidName(req.name) {
		return request{}
	}
	return req
}

// parsePath reads /api/VERSION or /apis/GROUP/VERSION, then [namespaces/NAMESPACE/]RESOURCE[/NAME[/SUBRESOURCE]].
func (req *request) parsePath(path string) bool {
	c := &req.collection
	parts := strings.Split(strings.Trim(path, "/"), "/")
	switch {
	case len(parts) > 2 && parts[0] == "api":
		c.Version, parts = parts[1], parts[2:]
	case len(parts) > 3 && parts[0] == "apis":
		c.Group, c.Version, parts = parts[1], parts[2], parts[3:]
	default:
		return false
	}
	if len(parts) > 2 && parts[0] == "namespaces" && parts[2] != "status" && parts[2] != "finalize" {
		c.Namespace, parts = parts[1], parts[2:]
	}
	c.Resource = parts[0]
	if len(parts) > 1 {
		req.name, req.subresource = parts[1], strings.Join(parts[2:], "/")
	}
	return c.Resource != "watch"
}

func (req *request) parseSelectors() bool {
	byLabel, err := labels.Parse(req.query.Get("labelSelector"))
	if err != nil {
		return false
	}
	byField, err := fields.ParseSelector(req.query.Get("fieldSelector"))
	if err != nil {
		return false
	}
	// With no namespace, a name may be that of several objects, unless the resource is known to have no namespaces.
	unique := req.collection.Namespace != "" || req.collection.Group == "" && req.collection.Resource == "nodes"
	name, named := byField.RequiresExactMatch("metadata.name")
	if named && unique && len(byField.Requirements()) == 1 && byLabel.Empty() {
		req.name = name
		return name != ""
	}
	req.selector = store.NewSelector(byLabel, byField)
	return true
}

func (req *request) flag(name string) bool {
	on, _ := strconv.ParseBool(req.query.Get(name))
	return on
}

func (req *request) apiVersion() string {
	return strings.TrimPrefix(req.collection.Group+"/"+req.collection.Version, "/")
}

// acceptsPlainJSON reports whether the client takes whole objects as JSON, as every typed client does even when it
// prefers protobuf. One that asks first for a table or for metadata alone does not.
func acceptsPlainJSON(accept string) bool {
	for clause := range strings.SplitSeq(accept, ",") {
		mediaType, params, _ := mime.ParseMediaType(clause)
		if params["as"] != "" {
			return false
		}
		if mediaType == "application/json" || mediaType == "*/*" {
			return true
		}
	}
	return accept == ""
}
