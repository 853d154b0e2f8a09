package cache

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/step"
)

// Audit lets the cache settle, cuts it off, reads, reboots it, reads again, heals it and watches it converge.
// It makes no online read before the offline ones, for that would mend what they are to find.
func (d *driver) Audit(ctx context.Context) error {
	if err := d.awaitTruth(ctx); err != nil {
		return err
	}
	// The reboot below makes informers list again, which would hide an event that they have missed by now.
	converged, err := d.compare(ctx, d.informers)
	if err != nil {
		return err
	}
	if err := d.cutOffOnceQuiet(ctx); err != nil {
		return err
	}
	if err := d.readAcrossReboot(ctx); err != nil {
		return err
	}
	if err := d.world.Do(ctx, step.Heal{Link: link}); err != nil {
		return err
	}
	if err := d.convergeAgain(ctx, converged); err != nil {
		return err
	}
	return d.awaitTruth(ctx)
}

func (d *driver) convergeAgain(ctx context.Context, informers []*informer) error {
	if len(d.asked) == 0 {
		return nil
	}
	if online, err := d.comesBack(ctx); !online {
		return err
	}
	// The audit's own informer starts only now, or chance would decide whether its first list came from the cache.
	if len(d.informers) == 0 {
		if _, err := d.startInformer(d.asked[0], false); err != nil {
			return err
		}
		informers = d.informers
	}
	_, err := d.compare(ctx, informers)
	return err
}

// comesBack waits for the healed cache to be online. If it stays offline beside a ready API server, that is recorded
// against it and is no error.
func (d *driver) comesBack(ctx context.Context) (bool, error) {
	alibi := alibi{server: d.server}
	err := d.world.Await(ctx, d.probe.wanted("online", d.probe.online), d.world.Timing("notice"), func(ctx context.Context) (string, bool) {
		seen, online := d.probeAnswers(ctx, d.probe.online)
		if !online {
			alibi.check(ctx)
		}
		return seen, online
	})
	if !errors.Is(err, harness.ErrUnmet) {
		return err == nil, err
	}
	if err := alibi.excuse(err); err != nil {
		return false, err
	}
	d.world.Record(role, comparison{Scope: d.asked[0], Difference: "cannot catch up: " + err.Error()})
	return false, nil
}

// compare records where each informer comes to stand, and returns those that equal the API server.
func (d *driver) compare(ctx context.Context, informers []*informer) (equal []*informer, err error) {
	for _, inf := range informers {
		c, err := d.converge(ctx, inf)
		if err != nil {
			return nil, err
		}
		d.world.Record(inf.scope.Client, c)
		if c.Difference == "" {
			equal = append(equal, inf)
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
	record := func(stage string, r reply) {
		r.Stage = stage
		d.recordReply(r)
	}
	for _, s := range objects {
		record(beforeRestart, d.fetchObject(ctx, s))
	}
	for _, s := range d.asked {
		record(beforeRestart, d.fetchList(ctx, s, 0))
	}
	if err := d.world.Do(ctx, step.Reboot{Node: role}); err != nil {
		return err
	}
	if err := d.world.Do(ctx, step.AwaitReady{Node: role}); err != nil {
		return err
	}
	if err := d.awaitOffline(ctx, AwaitOffline{}); err != nil {
		return err
	}
	for _, s := range objects {
		record(afterRestart, d.fetchObject(ctx, s))
	}
	return nil
}

// deliveredObjects returns a scope for each object that a client was ever sent. It leaves out the cluster's own Nodes,
// which lack the target's node-conditions.
func (d *driver) deliveredObjects() []scope {
	d.mu.Lock()
	defer d.mu.Unlock()
	var scopes []scope
	for _, s := range d.asked {
		names := map[string]bool{}
		for o := range d.delivered[s] {
			names[o.Name] = true
		}
		for _, name := range slices.Sorted(maps.Keys(names)) {
			if checkName(name) == nil && (s.Resource != nodes || slices.Contains(d.createdNodes, name)) {
				scopes = append(scopes, s.named(name))
			}
		}
	}
	return scopes
}
