package cache

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

// A cache that has not stored the witness after its settling time gets longFactor times that, and at least longEnough.
const longFactor, longEnough = 6, 5 * time.Second

// confirm tries the cache out where the verdict would rest on trust: that the settling time is long enough, if a loss
// is about to be reported, and that it caches at all, if it never served an object offline.
func (d *driver) confirm(ctx context.Context) (err error) {
	h := d.world.History()
	f, lost := newFacts(h), lossRestsOnQuiet(h)
	served := slices.ContainsFunc(f.offlineReads(), func(r *read) bool { return len(r.Value.Objects) > 0 })
	if !lost && served {
		return nil
	}
	// A loss is not held against the cache unless the trial has ruled out that it is only slow.
	defer func() {
		if lost && err != nil {
			d.world.Record(role, lag{})
		}
	}()
	var kill harness.Step = step.Crash{Node: role}
	if lost && f.bitten(step.LosesUnsynced).Overlap(0, history.Never) {
		kill = step.PowerCut{Node: role}
	}
	settle := d.world.Timing("settle")
	if kept, err := d.keeps(ctx, settle, kill); kept || err != nil {
		return err
	}
	long := max(longFactor*settle, longEnough)
	switch kept, err := d.keeps(ctx, long, kill); {
	case err != nil:
		return err
	case kept && lost:
		// The first trial was also the witness's first storing, which a cache may lose however long it is given.
		if kept, err := d.keeps(ctx, settle, kill); kept || err != nil {
			return err
		}
		return fmt.Errorf("the cache stores what it has delivered within %s, but not within the timing settle, %s; "+
			"raise that in the target file", long, settle)
	case !kept && !lost:
		return errors.New("the cache served no object offline, not even one that it had just delivered")
	}
	return nil
}

// lossRestsOnQuiet reports whether the history has a violation that it would not have if the cache were only slow.
func lossRestsOnQuiet(h *history.History) bool {
	violations := func(h *history.History) (n int) {
		for _, invariant := range invariants {
			n += len(invariant.Check(h).Violations)
		}
		return n
	}
	slow := &history.History{Events: slices.Clone(h.Events)}
	slow.Add(history.Never, role, lag{})
	n := violations(h)
	return n > 0 && violations(slow) < n
}

// keeps reports whether a new version of the witness outlasts a kill that comes once the cache has been still so long.
func (d *driver) keeps(ctx context.Context, still time.Duration, kill harness.Step) (bool, error) {
	one := d.firstAsked().named(witness)
	if err := d.comesBack(ctx); err != nil {
		return false, err
	}
	if failure, err := d.deliversEvent(ctx, one, d.world.Timing("notice")); failure != "" || err != nil {
		return false, err
	}
	want, _ := d.followers[one.Resource].latest(witness)
	if err := d.settleFor(ctx, still); err != nil {
		return false, err
	}
	if err := d.world.Do(ctx, step.Partition{Link: link, Mode: "refuse"}); err != nil {
		return false, err
	}
	err := d.restartOffline(ctx, kill)
	served, _ := d.fetchObject(ctx, plain(one)).find(witness)
	return served.Version >= want.Version, errors.Join(err, d.world.Do(ctx, step.Heal{Link: link}))
}
