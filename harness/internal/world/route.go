package world

import (
	"context"
	"net"
	"slices"
	"strconv"
	"sync"

	"github.com/aftershock/aftershock/harness/internal/cluster"
	"github.com/aftershock/aftershock/harness/internal/faults"
	"github.com/aftershock/aftershock/harness/internal/pki"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/target"
	"github.com/aftershock/aftershock/internal/linkapi"
)

// A route is one node's use of a link to one far end.
type route struct {
	endpoint
	proxy *proxy
	log   *faultLog
	from  *node
	// name is the link's where it has one route. It is the route's lane too.
	name string

	mu     sync.Mutex
	faults []linkFault
	// dark holds the ends that are down.
	dark []*node
}

func (r *route) open(ctx context.Context, ca *pki.Authority) error {
	link := linkapi.Link{Name: r.name, Listen: net.JoinHostPort(r.from.proxyAddr().String(), strconv.Itoa(r.port))}
	if r.to != nil {
		link.Upstream = r.to.address(r.to.spec.Ports[r.link.Port])
	} else {
		link.Upstream = r.from.world.spec.Cluster.Access().Address
	}
	if r.seesRequests() {
		link.Requests = &linkapi.RequestLayer{Events: r.traced()}
	}
	if link.Requests != nil && r.to == nil {
		serving, err := ca.Serving(cluster.ServerName, r.hosts()[1:]...)
		if err != nil {
			return err
		}
		link.Requests.Serving = &linkapi.KeyPair{Cert: serving.Cert, Key: serving.Key}
		link.Requests.UpstreamCA, link.Requests.ServerName = ca.Cert, cluster.ServerName
		if client := r.from.client; client.Cert != nil {
			link.Requests.Client = &linkapi.KeyPair{Cert: client.Cert, Key: client.Key}
		}
	}
	_, err := r.proxy.client.CreateLink(ctx, link)
	return err
}

// seesRequests is false where it can be, for a link that only passes bytes
// carries any protocol and changes least.
func (r *route) seesRequests() bool {
	if r.link.Requests || target.CarriesHTTP(r.link) && r.traced() {
		return true
	}
	return slices.ContainsFunc(r.from.world.spec.Scenario.Steps, func(line scenario.Line) bool {
		return faults.NeedsOf(line.Step)&faults.HTTP != 0 && slices.Contains(scenario.Refers(line.Step, "link"), r.link.Name)
	})
}

func (r *route) traced() bool {
	w := r.from.world
	return slices.Contains(w.topology.named(w.spec.Trace), r.from)
}
