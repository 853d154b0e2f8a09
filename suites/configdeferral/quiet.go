package configdeferral

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

// calmPolls are the answered polls for which a state that is right must last.
const calmPolls = 3

// ending says how a wait that began at some time ends with a view, or "" if it goes on.
func (b bounds) ending(v view, began time.Duration) ending {
	waited := v.at - began
	switch {
	case b.unheard(v, began):
		return silent
	case !v.whole:
		return ""
	case v.updating():
		if v.stood(began) >= b.trial || waited >= 2*b.trial {
			return updating
		}
	case v.right() && v.unchanged >= calmPolls && v.stood(began) >= b.calm:
		return quiet
	case v.sight.Ready && v.unchanged >= b.quietPolls && v.stood(began) >= b.patience:
		return quiet
	case v.answered >= b.maxPolls && waited >= 4*b.patience:
		return restless
	}
	return ""
}

func (b bounds) unheard(v view, began time.Duration) bool {
	return v.at-max(began, v.heard) >= b.silence
}

// Audit makes no edit until it has recorded the state to be judged, for any edit would free deferred work.
func (d *driver) Audit(ctx context.Context) error {
	last, how, err := d.awaitEnding(ctx, d.world.Timing("audit"))
	if err != nil {
		return err
	}
	if last.whole && (last.sight.Ready || how != silent) {
		d.world.Record(deviceRole, audited{Ending: how, Polls: last.answered})
	}
	t := newTimeline(d.world.History())
	if err := d.checkRecovery(ctx, t, last, how); err != nil || how == silent || last.ignores.updates {
		return err
	}
	return d.measureTrial(ctx, t)
}

// skewsClock tells the one fault under which a device is judged: no work of its may wait for the right time of day.
func skewsClock(f history.Span) bool { return harness.Has(f, step.SkewsClock) }

// settle leaves a device that does not become quiet to the audit.
func (d *driver) settle(ctx context.Context, _ Settle) error {
	if faults := slices.DeleteFunc(d.world.InForce(), skewsClock); len(faults) > 0 {
		return fmt.Errorf("%w for a quiet device: a %s is in force; end it before this step",
			harness.ErrUnmet, faults[0].Verb)
	}
	began := d.world.Now()
	last, how, err := d.awaitEnding(ctx, d.world.Timing("step"))
	if err != nil {
		return err
	}
	if how != quiet {
		return fmt.Errorf("%w for a quiet device, which is %s: %s", harness.ErrUnmet, how, describe(last, nil))
	}
	d.world.Record(deviceRole, settled{Began: began, Polls: last.answered})
	return nil
}

// awaitEnding returns the view with which a wait for quiet ended. Polls count from its first whole one. The longest
// that the device may rightly take is added to the limit, so that no limit cuts an ending short.
func (d *driver) awaitEnding(ctx context.Context, within time.Duration) (last view, how ending, err error) {
	began, mark, marked := d.world.Now(), 0, false
	telling := func(v view) bool { return !marked || d.ending(v, began) != "" }
	promising := func(ctx context.Context) bool { return d.observer.promising(ctx, mark, telling) }
	within += max(d.trial, d.world.Timing("silence"), d.patience)
	err = d.awaitSparingly(ctx, "a quiet device", within, promising, func(ctx context.Context) (string, bool) {
		v, err := d.observer.look(ctx, mark, telling)
		if v.whole && !marked {
			began, mark, marked = d.world.Now(), v.polls, true
		} else if ctx.Err() == nil {
			last, how = v, d.ending(v, began)
		}
		return describe(v, err), how != ""
	})
	return last, how, err
}
