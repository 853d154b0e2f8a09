package cache

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/step"
)

// Audit sees that the cache has recovered, lets it settle, cuts it off, reads, reboots it, reads again, heals it and
// watches it converge. It reads none of the scenario's objects online before it does offline, for that would mend them.
func (d *driver) Audit(ctx context.Context) error {
	if err := d.audit(ctx); !errors.Is(err, errNotRecovered) {
		return err
	}
	return nil
}

func (d *driver) audit(ctx context.Context) error {
	if err := d.awaitTruth(ctx); err != nil {
		return err
	}
	if err := d.comesBack(ctx); err != nil {
		return err
	}
	// The reboot below makes informers list again and revives a cache that is stuck, so both are looked at first.
	converged, err := d.compare(ctx, d.informers)
	if err != nil {
		return err
	}
	if err := d.servesAfterScenario(ctx); err != nil {
		return err
	}
	if err := d.witnessToken(ctx); err != nil {
		return err
	}
	err = d.cutOffOnceQuiet(ctx)
	if err == nil {
		err = d.readAcrossReboot(ctx)
	}
	if err := errors.Join(err, d.world.Do(ctx, step.Heal{Link: link})); err != nil {
		return err
	}
	if err := d.convergeAgain(ctx, converged); err != nil {
		return err
	}
	if err := d.serves(ctx); err != nil {
		return err
	}
	if err := d.confirm(ctx); err != nil {
		return err
	}
	return d.awaitTruth(ctx)
}

func (d *driver) convergeAgain(ctx context.Context, informers []*informer) error {
	if err := d.comesBack(ctx); err != nil {
		return err
	}
	// The audit's own informer starts only now, or chance would decide whether its first list came from the cache.
	if len(d.informers) == 0 {
		inf, err := d.startInformer(Watch{}, plain(d.firstAsked()))
		if err != nil {
			return err
		}
		d.informers = append(d.informers, inf)
		informers = d.informers
	}
	_, err := d.compare(ctx, informers)
	return err
}

// firstAsked returns the scenario's first client and basic resource, or the usual ones if it had none.
func (d *driver) firstAsked() scope {
	for _, s := range d.asked {
		if slices.Contains(basicResources, s.Resource) {
			return scope{Client: s.Client, Resource: s.Resource}
		}
	}
	return scope{Client: defaultClient, Resource: configMaps}
}

// compare records where each informer comes to stand, and returns those that equal the API server.
func (d *driver) compare(ctx context.Context, informers []*informer) (equal []*informer, err error) {
	comparisons, err := d.converge(ctx, informers)
	if err != nil {
		return nil, err
	}
	for i, c := range comparisons {
		d.world.Record(c.Scope.Client, c)
		if c.Difference == "" {
			equal = append(equal, informers[i])
		}
	}
	return equal, nil
}

func (d *driver) cutOffOnceQuiet(ctx context.Context) error {
	if err := d.settle(ctx, Settle{}); err != nil {
		return err
	}
	news := d.news.Load()
	if err := d.world.Do(ctx, step.Partition{Link: link, Mode: "refuse"}); err != nil {
		return err
	}
	if err := d.awaitOffline(ctx, AwaitOffline{}); err != nil || d.news.Load() == news {
		return err
	}
	return d.settle(ctx, Settle{}) // Something slipped through just before the cut.
}

func (d *driver) readAcrossReboot(ctx context.Context) error {
	objects := d.deliveredObjects()
	d.readEach(ctx, beforeRestart, objects, d.fetchObject)
	d.readEach(ctx, beforeRestart, d.asked, d.fetchList)
	if err := d.restartOffline(ctx, step.Reboot{Node: role}); err != nil {
		return err
	}
	d.readEach(ctx, afterRestart, objects, d.fetchObject)
	d.readEach(ctx, afterRestart, d.asked, d.fetchList)
	for _, q := range d.tokens {
		d.fetchToken(ctx, q)
	}
	return nil
}

// readEach stops at a read that gets no answer in two tries, since each further one might take as long.
func (d *driver) readEach(
	ctx context.Context, stage string, scopes []scope, fetch func(context.Context, request) reply,
) {
	for _, s := range scopes {
		r := fetch(ctx, plain(s))
		if r.Status == 0 {
			r = fetch(ctx, plain(s))
		}
		if ctx.Err() != nil {
			return
		}
		r.Stage, r.Ignored = stage, r.Status == 0
		if d.recordReply(r); r.Ignored {
			return
		}
	}
}

func (d *driver) restartOffline(ctx context.Context, restart harness.Step) error {
	if err := d.world.Do(ctx, restart); err != nil {
		return err
	}
	if err := d.world.Do(ctx, step.AwaitReady{Node: role}); err != nil {
		return err
	}
	return d.awaitOffline(ctx, AwaitOffline{})
}

// deliveredObjects returns a scope for each object that a client was ever sent. It leaves out the cluster's own Nodes,
// which lack the target's node-conditions.
func (d *driver) deliveredObjects() []scope {
	d.mu.Lock()
	defer d.mu.Unlock()
	var views, scopes []scope
	for _, s := range d.asked {
		views = including(views, s.view())
	}
	for _, view := range views {
		keys := map[string]bool{}
		for o := range d.delivered[view] {
			keys[o.Name] = true
		}
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			_, name := splitKey(key)
			foreign := view.Resource == nodes && !slices.Contains(d.createdNodes, name)
			if checkName(view.Resource, name) == nil && !foreign {
				scopes = append(scopes, view.named(key))
			}
		}
	}
	return scopes
}
