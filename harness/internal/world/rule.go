package world

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/internal/linkapi"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// A rule is what the proxy or a supervisor is told, so that a trap lies in a place.
type rule interface {
	// set makes it catch so many operations, or with 0 all of them.
	set(ctx context.Context, id string, times int) error
	// remove lets go of what it holds, and returns once all its catches have been handled.
	remove(ctx context.Context, id string, outcome linkapi.Outcome) error
}

type ruleOnRoute struct {
	route *route
	rule  linkapi.Rule
}

func (r ruleOnRoute) set(ctx context.Context, id string, times int) error {
	r.rule.ID, r.rule.Link, r.rule.Times = id, r.route.name, times
	return r.route.proxy.client.AddRule(ctx, r.rule)
}

func (r ruleOnRoute) remove(ctx context.Context, id string, outcome linkapi.Outcome) error {
	if _, err := r.route.proxy.client.RemoveRule(ctx, id, outcome); err != nil {
		return err
	}
	return r.route.proxy.drain(ctx)
}

type ruleOnDisk struct {
	node *node
	// rule is nil for a full disk.
	rule *nodeapi.Rule
}

func (r ruleOnDisk) set(ctx context.Context, id string, times int) error {
	if r.rule == nil {
		return r.node.supervisor.Fill(ctx, "")
	}
	rule := *r.rule
	rule.ID, rule.Times = id, times
	return r.node.supervisor.AddRule(ctx, rule)
}

func (r ruleOnDisk) remove(ctx context.Context, id string, _ linkapi.Outcome) (err error) {
	if r.rule == nil {
		_, err = r.node.supervisor.Free(ctx, "")
	} else {
		_, err = r.node.supervisor.Release(ctx, id)
	}
	// A rule goes with the boot that it was set in.
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, nodeapi.ErrPowerOff) {
		return err
	}
	return r.node.drain(ctx)
}

func (p *place) fillsDisk() bool {
	r, ok := p.rule.(ruleOnDisk)
	return ok && r.rule == nil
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

func eventHold(m step.EventMatch) linkapi.Rule {
	return linkapi.Rule{Action: linkapi.HoldEvent, Nth: m.Nth, Match: linkapi.Match{
		EventType: m.Type, Resource: m.Resource, Namespace: m.Namespace, Name: m.Object,
	}}
}

func (n *node) needDisk() error {
	if len(n.spec.Disks) == 0 {
		return fmt.Errorf("%s has no disk; list its data directory under disks in the target file", n.name)
	}
	return nil
}

func diskPlaces(nodes []*node, rule *nodeapi.Rule) ([]*place, error) {
	var places []*place
	for _, n := range nodes {
		if err := n.needDisk(); err != nil {
			return nil, err
		}
		places = append(places, &place{node: n, rule: ruleOnDisk{node: n, rule: rule}})
	}
	return places, nil
}

func routePlaces(routes []*route, rule linkapi.Rule) []*place {
	var places []*place
	for _, r := range routes {
		places = append(places, &place{route: r, rule: ruleOnRoute{route: r, rule: rule}})
	}
	return places
}
