package world

import (
	"context"
	"fmt"
	"slices"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/suite"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/internal/linkapi"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// requestLink returns the link on which a step names requests, or "".
func requestLink(s scenario.Step) string {
	switch s := s.(type) {
	case step.HoldRequest:
		return s.Link
	case step.FailRequest:
		return s.Link
	case step.DropReply:
		return s.Link
	case step.HoldEvent:
		return s.Link
	case step.EndWatch:
		return s.Link
	}
	if at := suite.TriggerOf(s); at != nil && at.Request != nil {
		return at.Request.Link
	}
	return ""
}

func diskRule(m step.DiskMatch, action nodeapi.Action) *nodeapi.Rule {
	rule := &nodeapi.Rule{Path: nodeapi.Glob(m.Path), Nth: m.Nth, Action: action}
	if m.Op != "" {
		rule.Ops = []nodeapi.Op{nodeapi.Op(m.Op)}
	}
	return rule
}

func diskHold(m step.DiskMatch, when string) *nodeapi.Rule {
	if when == "after" {
		return diskRule(m, nodeapi.HoldAfter)
	}
	return diskRule(m, nodeapi.HoldBefore)
}

func requestRule(m step.RequestMatch, action linkapi.Action) linkapi.Rule {
	return linkapi.Rule{Action: action, Nth: m.Nth, Match: linkapi.Match{
		Verb: linkapi.Verb(m.APIVerb), Resource: m.Resource, Subresource: m.Subresource, Namespace: m.Namespace, Name: m.Object,
		Method: m.Method, Path: m.Path, UserAgent: m.UserAgent,
	}}
}

func requestHold(m step.RequestMatch, when string) linkapi.Rule {
	if when == "after" {
		return requestRule(m, linkapi.HoldReply)
	}
	return requestRule(m, linkapi.HoldRequest)
}

func eventHold(m step.EventMatch) linkapi.Rule {
	return linkapi.Rule{Action: linkapi.HoldEvent, Nth: m.Nth, Match: linkapi.Match{
		EventType: m.Type, Resource: m.Resource, Namespace: m.Namespace, Name: m.Object,
	}}
}

func diskPlaces(nodes []*node, rule *nodeapi.Rule) ([]*place, error) {
	var places []*place
	for _, n := range nodes {
		if len(n.spec.Disks) == 0 {
			return nil, fmt.Errorf("%s has no disk; list its data directory under disks in the target file", n.name)
		}
		places = append(places, &place{node: n, disk: rule})
	}
	return places, nil
}

func routePlaces(routes []*route, rule linkapi.Rule) []*place {
	var places []*place
	for _, r := range routes {
		places = append(places, &place{route: r, link: rule})
	}
	return places
}

// describeNodes returns the lane and the record of a fault that waits on some nodes.
func describeNodes(verb, mode string, nodes []*node) (string, history.Fault) {
	if len(nodes) > 1 {
		return nodes[0].role, history.Fault{Verb: verb, Mode: mode}
	}
	return nodes[0].name, history.Fault{Verb: verb, Mode: mode, Node: nodes[0].name}
}

func (w *World) trapDisk(ctx context.Context, verb, name string, t *trap, rule *nodeapi.Rule) error {
	nodes, err := w.find(ctx, name)
	if err != nil {
		return err
	}
	if t.places, err = diskPlaces(nodes, rule); err != nil {
		return err
	}
	t.fault = w.inject(describeNodes(verb, "", nodes))
	return w.set(ctx, t)
}

func (w *World) trapLink(ctx context.Context, verb, link, from string, t *trap, rule linkapi.Rule) error {
	routes, err := w.findRoutes(ctx, link, from)
	if err != nil {
		return err
	}
	t.places, t.fault = routePlaces(routes, rule), w.inject(sharedLane(routes), describeRoutes(verb, routes))
	return w.set(ctx, t)
}

// faultNodes carries out a fault on the named nodes, or arms it for the first of
// them to reach the trigger. Armed, it is a hold whose catch fires the fault.
func (w *World) faultNodes(ctx context.Context, verb, mode, name string, at *step.Trigger, do nodeFault) error {
	nodes, err := w.find(ctx, name)
	if err != nil {
		return err
	}
	if at == nil {
		return w.strikeTogether(ctx, verb, mode, nodes, do)
	}

	t := &trap{name: at.Name, times: 1, holds: true}
	if at.Disk != nil {
		t.places, err = diskPlaces(nodes, diskHold(*at.Disk, at.When))
	} else {
		t.places, err = w.triggerPlaces(ctx, nodes, *at.Request, at.When)
	}
	if err != nil {
		return err
	}
	t.fault = w.newFault(describeNodes(verb, mode, nodes))
	t.strike = func(p *place) func(context.Context) error {
		n := p.node
		if n == nil {
			if n = p.route.from; !slices.Contains(nodes, n) {
				n = p.route.to
			}
		}
		letGo := func(ctx context.Context, outcome linkapi.Outcome) error { return w.remove(ctx, p, outcome) }
		strike := inThisLife(n, do)
		return func(ctx context.Context) error { return n.strike(ctx, t.fault, strike, letGo) }
	}
	t.fault.stage(history.Armed, "")
	return w.set(ctx, t)
}

func (w *World) triggerPlaces(ctx context.Context, nodes []*node, m step.RequestMatch, when string) ([]*place, error) {
	routes, err := w.findRoutes(ctx, m.Link, m.From)
	if err != nil {
		return nil, err
	}
	own := w.routesOf(m.Link, nodes)
	routes = slices.DeleteFunc(routes, func(r *route) bool { return !slices.Contains(own, r) })
	if len(routes) == 0 {
		return nil, fmt.Errorf("the link %q has no route from or to %s", m.Link, nodes[0].name)
	}
	return routePlaces(routes, requestHold(m, when)), nil
}

// tamper damages files. The fault is over at once, though its damage stays.
func (w *World) tamper(ctx context.Context, verb, name string, how nodeapi.Tamper) error {
	return w.eachNode(ctx, name, func(n *node) error {
		n.lifecycle.Lock()
		defer n.lifecycle.Unlock()
		f := w.inject(describeNodes(verb, "", []*node{n}))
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

// freeDisk ends each fill-disk on one node. That of a whole role heals with its last node.
func (w *World) freeDisk(ctx context.Context, n *node) error {
	fills := func(p *place) bool { return p.node == n && p.disk == nil }
	return each(w.findTraps(func(t *trap) bool { return slices.ContainsFunc(t.places, fills) }), func(t *trap) error {
		if err := w.removeAll(ctx, t.places[slices.IndexFunc(t.places, fills):][:1]); err != nil {
			return err
		}
		w.traps.mu.Lock()
		gone := t.gone()
		w.traps.mu.Unlock()
		if !gone {
			return nil
		}
		return w.release(ctx, t)
	})
}
