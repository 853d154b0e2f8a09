package cache

import (
	"cmp"
	"strings"
)

// The formats that a client may ask for in place of plain JSON.
const (
	asProtobuf = "protobuf"
	asMetadata = "metadata"
	asTable    = "table"
)

// A request is a scope and how it is asked for.
type request struct {
	scope
	agent    string
	protobuf bool
	// match and wanted are what a read asks of the version.
	match  string
	wanted uint64
	// pageSize and pages bound a list, unless they are 0.
	pageSize, pages int
}

// plain asks for the latest version of all of a scope, in JSON.
func plain(s scope) request { return request{scope: s, agent: s.Client} }

func newRequest(agent, resource, namespace, name, format string) request {
	q := request{scope: scope{Resource: resource}, agent: cmp.Or(agent, defaultClient), protobuf: format == asProtobuf}
	q.Client, _, _ = strings.Cut(q.agent, "/")
	if name != "" {
		q.Name = keyOf(namespace, name)
	} else if namespace != defaultNamespace {
		q.Namespace = namespace
	}
	if !q.protobuf {
		q.Form = format
	}
	return q
}

func (s Get) request() request {
	q := newRequest(s.Client, s.Resource, s.Namespace, s.Name, s.Format)
	q.match = s.Version
	return q
}

func (s List) request() request {
	q := newRequest(s.Client, s.Resource, s.Namespace, s.Name, s.Format)
	q.Labels, q.Fields, q.match, q.pageSize, q.pages = s.Selector, s.FieldSelector, s.Version, s.PageSize, s.Pages
	return q
}

func (s Watch) request() request {
	q := newRequest(s.Client, s.Resource, s.Namespace, s.Name, s.Format)
	q.Labels, q.Fields = s.Selector, s.FieldSelector
	return q
}
