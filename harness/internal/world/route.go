package world

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/cluster"
	"github.com/aftershock/aftershock/harness/internal/pki"
	"github.com/aftershock/aftershock/harness/internal/suite"
	"github.com/aftershock/aftershock/internal/linkapi"
)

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

// endpoints gives each far end its own port, or the next that is free.
func endpoints(w *World, role string) []endpoint {
	var all []endpoint
	add := func(e endpoint) {
		for slices.ContainsFunc(all, func(other endpoint) bool { return other.port == e.port }) {
			e.port++
		}
		all = append(all, e)
	}
	for _, link := range w.spec.Suite.Links {
		if link.From != role {
			continue
		}
		if link.To == suite.APIServer {
			add(endpoint{link: link, host: cluster.ServerName, port: apiServerPort})
		}
		for _, to := range w.named(link.To) {
			add(endpoint{link: link, to: to, host: to.name, port: to.spec.Ports[link.Port]})
		}
	}
	return all
}

// A route is one node's use of a link to one far end.
type route struct {
	endpoint
	world *World
	from  *node
	// name is the link's where it has one route. It is the route's lane too.
	name string

	mu     sync.Mutex
	faults []linkFault
	// dark holds the ends that are down.
	dark []*node
}

func planRoutes(w *World) []*route {
	var routes []*route
	count := map[string]int{}
	for _, from := range w.nodes {
		for _, e := range endpoints(w, from.role) {
			if e.to != from {
				routes = append(routes, &route{endpoint: e, world: w, from: from, name: e.link.Name})
				count[e.link.Name]++
			}
		}
	}
	for _, r := range routes {
		if count[r.link.Name] > 1 {
			r.name = fmt.Sprintf("%s (%s to %s)", r.link.Name, r.from.name, r.host)
		}
	}
	return routes
}

func (r *route) open(ctx context.Context, ca *pki.Authority) error {
	link := linkapi.Link{Name: r.name, Listen: net.JoinHostPort(r.from.proxyAddr().String(), strconv.Itoa(r.port))}
	if r.to != nil {
		link.Upstream = r.to.address(r.to.spec.Ports[r.link.Port])
	} else {
		link.Upstream = r.world.spec.Cluster.Access().Address
	}
	if r.seesRequests() {
		link.Requests = &linkapi.RequestLayer{}
	}
	if link.Requests != nil && r.to == nil {
		serving, err := ca.Serving(cluster.ServerName)
		if err != nil {
			return err
		}
		link.Requests.Serving = &linkapi.KeyPair{Cert: serving.Cert, Key: serving.Key}
		link.Requests.UpstreamCA, link.Requests.ServerName = ca.Cert, cluster.ServerName
		if client := r.from.client; client.Cert != nil {
			link.Requests.Client = &linkapi.KeyPair{Cert: client.Cert, Key: client.Key}
		}
	}
	_, err := r.world.links.CreateLink(ctx, link)
	return err
}

// seesRequests is false where it can be, for a link that only passes bytes
// carries any protocol and changes least.
func (r *route) seesRequests() bool {
	spec := r.world.spec
	if r.link.Requests || r.to == nil && slices.Contains(r.world.named(spec.Trace), r.from) {
		return true
	}
	for _, line := range spec.Scenario.Steps {
		if requestLink(line.Step) == r.link.Name {
			return true
		}
	}
	return false
}

// findRoutes returns a link's routes: all of them, or those that touch the named nodes.
func (w *World) findRoutes(ctx context.Context, link, name string) ([]*route, error) {
	nodes := w.nodes
	if name != "" {
		var err error
		if nodes, err = w.find(ctx, name); err != nil {
			return nil, err
		}
	}
	routes := w.routesOf(link, nodes)
	if len(routes) == 0 {
		return nil, fmt.Errorf("the link %q has no route from or to %q", link, name)
	}
	return routes, nil
}

func (w *World) routesOf(link string, nodes []*node) []*route {
	return slices.DeleteFunc(slices.Clone(w.routes), func(r *route) bool {
		return r.link.Name != link || !slices.Contains(nodes, r.from) && !slices.Contains(nodes, r.to)
	})
}

func (w *World) followLinks(ctx context.Context) error {
	err := w.links.Events(ctx, 0, func(e linkapi.Event) {
		r := w.routes[slices.IndexFunc(w.routes, func(r *route) bool { return r.name == e.Link })]
		if e.Kind == linkapi.RuleFired {
			w.caughtOnLink(r, e)
		} else {
			q := e.Request
			w.Record(r.name, history.Request{
				Link: r.link.Name, Node: r.from.name, Method: q.Method, Path: q.Path,
				Verb: string(q.Verb), Resource: q.Resource, Subresource: q.Subresource, Namespace: q.Namespace, Name: q.Name,
				UserAgent: q.UserAgent, DryRun: q.DryRun, Status: q.Status, ResourceVersion: q.ResourceVersion,
			})
		}
		w.linkSeq.set(e.Seq)
	})
	return fmt.Errorf("lost contact with the proxy, whose container was stopped or removed from outside the run: %w", err)
}

// drainLinks returns once all that the links have seen so far is in the history.
func (w *World) drainLinks(ctx context.Context) error {
	last, err := w.links.LastSeq(ctx)
	if err != nil {
		return err
	}
	return w.linkSeq.reach(ctx, last)
}
