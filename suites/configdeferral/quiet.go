package configdeferral

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aftershock/aftershock/harness"
)

// Audit makes no edit, for any edit would free deferred work. It waits until the device has
// answered enough polls with nothing changing, so a slow machine only makes it longer.
func (d *driver) Audit(ctx context.Context) error {
	last, err := d.awaitEnding(ctx, d.world.Timing("audit"))
	result := audited{Ending: d.ending(last), Polls: last.answered}
	if errors.Is(err, harness.ErrUnmet) && last.sight.Ready && last.answered == 0 {
		result.Ending, err = silent, nil
	}
	if err == nil {
		d.world.Record(deviceRole, result)
	}
	return err
}

// settle leaves a device that does not become quiet to the audit.
func (d *driver) settle(ctx context.Context, _ Settle) error {
	if faults := d.world.InForce(); len(faults) > 0 {
		return fmt.Errorf("%w for a quiet device: a %s is in force; end it before this step", harness.ErrUnmet, faults[0].Verb)
	}
	began := d.world.Now()
	last, err := d.awaitEnding(ctx, d.world.Timing("step"))
	if err != nil {
		return err
	}
	if d.ending(last) != quiet {
		return fmt.Errorf("%w for a quiet device: %s", harness.ErrUnmet, describe(last, nil))
	}
	d.world.Record(deviceRole, settled{Began: began, Polls: last.answered})
	return nil
}

// awaitEnding returns the last whole view of a wait for the device to be quiet or restless.
func (d *driver) awaitEnding(ctx context.Context, within time.Duration) (last view, err error) {
	mark, marked := 0, false
	telling := func(v view) bool { return !marked || d.ending(v) != "" }
	promising := func(ctx context.Context) bool { return d.observer.promising(ctx, mark, telling) }
	err = d.awaitSparingly(ctx, "a quiet device", within, promising, func(ctx context.Context) (string, bool) {
		v, err := d.observer.look(ctx, mark, telling)
		switch {
		case err != nil || v.sight.Blind:
		case !marked:
			mark, marked = v.polls, true
		default:
			last = v
		}
		return describe(v, err), d.ending(last) != ""
	})
	return last, err
}

func (d *driver) ending(v view) ending {
	switch {
	case v.sight.Ready && v.unchanged >= d.quietPolls && !v.report.OS.Update.underWay():
		return quiet
	case v.answered >= d.maxPolls:
		return restless
	}
	return ""
}
