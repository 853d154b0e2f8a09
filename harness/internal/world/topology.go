package world

import (
	"context"
	"fmt"
	"slices"

	"github.com/aftershock/aftershock/harness/internal/cluster"
	"github.com/aftershock/aftershock/harness/internal/target"
	"github.com/aftershock/aftershock/harness/suite"
)

// A topology is a world's nodes and routes, and the names by which steps find them.
type topology struct {
	links []suite.Link
	// inCluster holds the roles that run as in a pod.
	inCluster map[string]bool
	nodes     []*node
	routes    []*route
	// resolver is nil unless the suite's driver knows aliases.
	resolver suite.Resolver
}

func newTopology(s *suite.Suite, filled *target.Target) *topology {
	t := &topology{links: s.Links, inCluster: map[string]bool{}}
	for _, role := range s.Roles {
		spec := filled.Roles[role.Name]
		t.inCluster[role.Name] = role.InCluster
		for _, name := range target.NodeNames(role, spec.Replicas) {
			t.nodes = append(t.nodes, &node{name: name, role: role.Name, spec: spec})
		}
	}
	count := map[string]int{}
	// The API server calls webhooks, but is no node that a step can name.
	for _, from := range append(slices.Clip(t.nodes), &node{name: suite.APIServer, role: suite.APIServer}) {
		for _, e := range t.endpoints(from.role) {
			if e.to != from {
				t.routes = append(t.routes, &route{endpoint: e, from: from, name: e.link.Name})
				count[e.link.Name]++
			}
		}
	}
	for _, r := range t.routes {
		if count[r.link.Name] > 1 {
			r.name = fmt.Sprintf("%s (%s to %s)", r.link.Name, r.from.name, r.host)
		}
		r.from.routes = append(r.from.routes, r)
		if r.to != nil {
			r.to.routes = append(r.to.routes, r)
		}
	}
	return t
}

const apiServerPort = 6443

// An endpoint is where the nodes of a role find the far end of a link: a host
// name that leads to the proxy, and a port. It is the same for all of them, so
// that members of a cluster can tell each other their addresses.
type endpoint struct {
	link suite.Link
	// to is nil for the API server.
	to   *node
	host string
	port int
}

// hosts returns all the names of the far end.
func (e endpoint) hosts() []string {
	s := e.link.Service
	if e.to == nil {
		s = suite.Service{Namespace: "default", Name: cluster.ServerName}
	} else if s.Name == "" {
		return []string{e.host}
	}
	name := s.Name + "." + s.Namespace
	return []string{s.Name, name, name + ".svc", name + ".svc.cluster.local"}
}

// endpoints gives each far end its own port, or the next that is free. That of a Service cannot move, so it goes first.
func (t *topology) endpoints(role string) []endpoint {
	var fixed, others []endpoint
	for _, link := range t.links {
		switch s := link.Service; {
		case link.From != role:
		case link.To == suite.APIServer && t.inCluster[role]:
			fixed = append(fixed, endpoint{link: link, host: cluster.ServerName, port: target.PodAPIPort})
		case link.To == suite.APIServer:
			others = append(others, endpoint{link: link, host: cluster.ServerName, port: apiServerPort})
		case s.Name != "":
			fixed = append(fixed, endpoint{link: link, to: t.named(link.To)[0], host: s.Name + "." + s.Namespace + ".svc", port: s.Port})
		default:
			for _, to := range t.named(link.To) {
				others = append(others, endpoint{link: link, to: to, host: to.name, port: to.spec.Ports[link.Port]})
			}
		}
	}
	var all []endpoint
	for _, e := range append(fixed, others...) {
		for slices.ContainsFunc(all, func(other endpoint) bool { return other.port == e.port }) {
			e.port++
		}
		all = append(all, e)
	}
	return all
}

// find returns the nodes that a step means by a name.
func (t *topology) find(ctx context.Context, name string) ([]*node, error) {
	if found := t.named(name); len(found) > 0 {
		return found, nil
	}
	if t.resolver == nil {
		return nil, fmt.Errorf("there is no node %q", name)
	}
	resolved, err := t.resolver.Resolve(ctx, name)
	if err != nil {
		return nil, err
	}
	if found := t.named(resolved); len(found) > 0 {
		return found, nil
	}
	return nil, fmt.Errorf("%s stands for %q, and there is no such node", name, resolved)
}

func (t *topology) named(name string) []*node {
	var found []*node
	for _, n := range t.nodes {
		if n.name == name || n.role == name || name == EveryNode {
			found = append(found, n)
		}
	}
	return found
}

func (t *topology) eachNode(ctx context.Context, name string, do func(*node) error) error {
	nodes, err := t.find(ctx, name)
	if err != nil {
		return err
	}
	return each(nodes, do)
}

// findRoutes returns a link's routes: all of them, or those that touch the named nodes.
func (t *topology) findRoutes(ctx context.Context, link, name string) ([]*route, error) {
	nodes := t.nodes
	if name != "" {
		var err error
		if nodes, err = t.find(ctx, name); err != nil {
			return nil, err
		}
	}
	routes := t.routesOf(link, nodes)
	if len(routes) == 0 {
		return nil, fmt.Errorf("the link %q has no route from or to %q", link, name)
	}
	return routes, nil
}

func (t *topology) routesOf(link string, nodes []*node) []*route {
	return slices.DeleteFunc(slices.Clone(t.routes), func(r *route) bool {
		return r.link.Name != link || !slices.Contains(nodes, r.from) && !slices.Contains(nodes, r.to)
	})
}

func (t *topology) eachRoute(ctx context.Context, link, node string, do func(*route) error) error {
	routes, err := t.findRoutes(ctx, link, node)
	if err != nil {
		return err
	}
	return each(routes, do)
}
