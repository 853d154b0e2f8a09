package world

import (
	"context"
	"fmt"
	"slices"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/faults"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/internal/linkapi"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// describeNodes returns the lane and the record of a fault that waits on some nodes.
func describeNodes(verb, mode string, nodes []*node) (string, history.Fault) {
	if len(nodes) > 1 {
		return nodes[0].role, history.Fault{Verb: verb, Mode: mode}
	}
	return nodes[0].name, history.Fault{Verb: verb, Mode: mode, Node: nodes[0].name}
}

func (in *injector) trapDisk(ctx context.Context, verb, name string, t *trap, rule *nodeapi.Rule) error {
	nodes, err := in.find(ctx, name)
	if err != nil {
		return err
	}
	if t.places, err = diskPlaces(nodes, rule); err != nil {
		return err
	}
	t.fault = in.faults.inject(describeNodes(verb, "", nodes))
	return in.traps.set(ctx, t)
}

func (in *injector) trapLink(ctx context.Context, verb, link, from string, t *trap, rule linkapi.Rule) error {
	routes, err := in.findRoutes(ctx, link, from)
	if err != nil {
		return err
	}
	t.places, t.fault = routePlaces(routes, rule), in.faults.inject(sharedLane(routes), describeRoutes(verb, routes))
	return in.traps.set(ctx, t)
}

// faultNodes carries out a fault on the named nodes, or arms it for the first of
// them to reach the trigger. Armed, it is a hold whose catch fires the fault.
func (in *injector) faultNodes(ctx context.Context, verb, mode, name string, at *step.Trigger, do nodeFault) error {
	nodes, err := in.find(ctx, name)
	if err != nil {
		return err
	}
	do = unlessDown(do)
	if at == nil {
		return in.strikeTogether(ctx, verb, mode, nodes, do)
	}

	t := &trap{name: at.Name, times: 1, holds: true}
	if at.Disk != nil {
		t.places, err = diskPlaces(nodes, diskHold(*at.Disk, at.When))
	} else {
		t.places, err = in.triggerPlaces(ctx, nodes, *at.Request, at.When)
	}
	if err != nil {
		return err
	}
	t.fault = in.faults.begin(describeNodes(verb, mode, nodes))
	t.strike = func(p *place) func(context.Context) error {
		n := p.node
		if n == nil {
			if n = p.route.from; !slices.Contains(nodes, n) {
				n = p.route.to
			}
		}
		letGo := func(ctx context.Context, outcome linkapi.Outcome) error { return in.traps.remove(ctx, p, outcome) }
		strike := inThisLife(n, do)
		return func(ctx context.Context) error { return n.strike(ctx, t.fault, strike, letGo) }
	}
	t.fault.stage(history.Armed, "")
	return in.traps.set(ctx, t)
}

func (in *injector) triggerPlaces(ctx context.Context, nodes []*node, m step.RequestMatch, when string) ([]*place, error) {
	routes, err := in.findRoutes(ctx, m.Link, m.From)
	if err != nil {
		return nil, err
	}
	own := in.routesOf(m.Link, nodes)
	routes = slices.DeleteFunc(routes, func(r *route) bool { return !slices.Contains(own, r) })
	if len(routes) == 0 {
		return nil, fmt.Errorf("the link %q has no route from or to %s", m.Link, nodes[0].name)
	}
	return routePlaces(routes, faults.RequestHold(m, when)), nil
}

// tamper damages files. The fault is over at once, though its damage stays.
func (in *injector) tamper(ctx context.Context, verb, name string, how nodeapi.Tamper) error {
	return in.eachNode(ctx, name, func(n *node) error {
		n.lifecycle.Lock()
		defer n.lifecycle.Unlock()
		f := in.faults.inject(describeNodes(verb, "", []*node{n}))
		touched, err := n.supervisor.Tamper(ctx, how)
		if err != nil {
			return err
		}
		var paths []string
		for _, p := range touched {
			paths = append(paths, p.Path)
		}
		if len(paths) > 0 {
			f.bit(fmt.Sprintf("%d touched, the first: %s", len(paths), paths[0]), paths...)
		}
		f.heal("")
		return nil
	})
}
