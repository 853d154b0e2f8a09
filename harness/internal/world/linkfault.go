package world

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/internal/linkapi"
)

// A linkFault is one step's part in the conditions of a route.
type linkFault struct {
	*fault
	conditions linkapi.Conditions
}

func partitionConditions(s step.Partition) linkapi.Conditions {
	if s.Mode == "refuse" {
		return linkapi.Conditions{Refuse: true}
	}
	return linkapi.Conditions{StallUpstream: s.Direction != "to-client", StallDownstream: s.Direction != "to-server"}
}

func (r *route) describe(verb, mode string) history.Fault {
	return history.Fault{Verb: verb, Mode: mode, Link: r.link.Name, Node: r.from.name}
}

// impair adds a fault to those that the route has.
func (r *route) impair(ctx context.Context, verb, mode string, c linkapi.Conditions) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	f := r.log.inject(r.name, r.describe(verb, mode))
	c.Seed = f.seed()
	r.faults = append(r.faults, linkFault{fault: f, conditions: c})
	_, err := r.applyAndProve(ctx)
	return err
}

func (r *route) heal(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	healed := r.faults
	if len(healed) == 0 {
		return nil
	}
	// A stall hides a delay from the probe, so the cuts are lifted first.
	r.faults = slices.DeleteFunc(slices.Clone(healed), linkFault.proven)
	if len(r.faults) > 0 {
		if _, err := r.applyAndProve(ctx); err != nil {
			return err
		}
	}
	r.faults = nil
	probe, err := r.applyAndProve(ctx)
	if err != nil {
		return err
	}
	for _, f := range healed {
		f.heal("probe: " + probe.String())
	}
	return nil
}

// applyAndProve sends a probe through the route as it now is, and records it as
// the proof of each fault that it shows.
func (r *route) applyAndProve(ctx context.Context) (linkapi.Probe, error) {
	if err := r.apply(ctx); err != nil {
		return linkapi.Probe{}, err
	}
	probe, err := r.proxy.client.Probe(ctx, r.name)
	if err == nil {
		err = probe.Confirms(r.conditions())
	}
	if err != nil {
		return probe, fmt.Errorf("the link %s: %w", r.name, err)
	}
	for _, f := range r.faults {
		if !f.proven() && shows(probe, f.conditions) {
			f.bit("probe: " + probe.String())
		}
	}
	return probe, nil
}

func shows(p linkapi.Probe, c linkapi.Conditions) bool {
	switch {
	case c.Refuse || p.Refused:
		return c.Refuse && p.Refused
	case c.Slow():
		return p.Upstream.Delayed || p.Downstream.Delayed
	case c.BytesPerSecond > 0:
		return p.Upstream.Throttled || p.Downstream.Throttled
	default:
		return c.StallUpstream && !p.Upstream.Passed || c.StallDownstream && !p.Downstream.Passed
	}
}

// conditions combines the route's faults. Of two delays or two limits, the later counts.
func (r *route) conditions() linkapi.Conditions {
	dark := len(r.dark) > 0
	all := linkapi.Conditions{StallUpstream: dark, StallDownstream: dark}
	for _, f := range r.faults {
		c := f.conditions
		all.StallUpstream = all.StallUpstream || c.StallUpstream
		all.StallDownstream = all.StallDownstream || c.StallDownstream
		all.Refuse = all.Refuse || c.Refuse
		all.BytesPerSecond = cmp.Or(c.BytesPerSecond, all.BytesPerSecond)
		if c.Slow() {
			all.Latency, all.Jitter, all.Seed = c.Latency, c.Jitter, c.Seed
		}
	}
	return all
}

func (r *route) apply(ctx context.Context) error {
	return r.proxy.client.SetConditions(ctx, r.name, r.conditions())
}

func (r *route) darken(ctx context.Context, end *node) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.Contains(r.dark, end) {
		return nil
	}
	r.dark = append(r.dark, end)
	return r.apply(ctx)
}

// light ends the dark. A machine that has booted knows none of its old
// connections, so they are reset and what was waiting on them is lost.
func (r *route) light(ctx context.Context, end *node) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, err := r.proxy.client.Reset(ctx, r.name); err != nil {
		return err
	}
	r.dark = slices.DeleteFunc(r.dark, func(n *node) bool { return n == end })
	return r.apply(ctx)
}

// sever does something once to the connections of some routes. It bites if there were any.
func (in *injector) sever(ctx context.Context, verb, link, node, things string, do func(*route) (int, error)) error {
	routes, err := in.findRoutes(ctx, link, node)
	if err != nil {
		return err
	}
	f := in.faults.inject(sharedLane(routes), describeRoutes(verb, routes))
	total := 0
	for _, r := range routes {
		n, err := do(r)
		if err != nil {
			return err
		}
		total += n
	}
	if total > 0 {
		f.bit(fmt.Sprintf("%d %s", total, things))
	}
	f.heal("")
	return nil
}

func sharedLane(routes []*route) string {
	if len(routes) == 1 {
		return routes[0].name
	}
	return routes[0].link.Name
}

func describeRoutes(verb string, routes []*route) history.Fault {
	record := routes[0].describe(verb, "")
	if len(routes) > 1 {
		record.Node = ""
	}
	return record
}
