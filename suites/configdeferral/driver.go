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

type driver struct {
	bounds
	world    harness.World
	observer *observer
	purges   int
}

func open(_ context.Context, w harness.World) (harness.Driver, error) {
	bounds, _, err := readBounds(w.Timing, w.Setting)
	return &driver{world: w, bounds: bounds}, err
}

// Begin enrols the device with an empty config and waits until it is in contact.
func (d *driver) Begin(ctx context.Context) error {
	o := newObserver(d.world, newOperatorAPI(d.world))
	o.device, o.layout = newDevice(d.world), layout(d.world.Setting("volume-entry"))
	o.ignores = ignored{updates: !d.world.Checks("update-completes"), status: !d.world.Checks("status-is-true")}
	d.observer = o
	d.world.Record(deviceRole, terms{
		QuietPolls: d.quietPolls, Patience: d.patience, VolumesDir: o.device.volumesOnDisk(), VolumeEntry: o.layout,
	})
	if _, err := o.controller.replace(ctx, config{}); err != nil {
		return fmt.Errorf("enrolling the device: %w", err)
	}
	d.world.Go(o.watch)
	began := d.world.Now()
	err := d.await(ctx, "the device to poll and report", func(v view) bool {
		return v.answered > 0 && v.report.OS.Version != ""
	})
	// That took at least one of its intervals, and a back-off may last several.
	d.silence = max(d.silence, 5*(d.world.Now()-began))
	return err
}

// edit changes the desired config. An edit that fails is an error only if no fault can explain it.
func (d *driver) edit(ctx context.Context, change func(*config)) error {
	o := d.observer
	current, err := o.controller.desired(ctx)
	if err == nil {
		o.sawConfig(ctx, current)
		current.Apps, current.Volumes = slices.Clone(current.Apps), slices.Clone(current.Volumes)
		change(&current)
		current, err = o.controller.replace(ctx, current)
	}
	if err == nil {
		o.sawConfig(ctx, current)
		return nil
	}
	if !slices.ContainsFunc(d.world.History().Faults(), func(f history.Span) bool { return f.Node == controllerRole }) {
		return err
	}
	d.world.Record(controllerRole, failedEdit{Cause: err.Error()})
	return ctx.Err()
}

// await waits until the device is up and met is true. It gives up early when waiting is of no use,
// as happens in a scenario that has been generated or shrunk.
func (d *driver) await(ctx context.Context, want string, met func(view) bool) error {
	began := d.world.Now()
	done := func(v view) bool { return v.sight.Ready && met(v) }
	var hopeless string
	last, err := d.awaitView(ctx, want, func(v view) bool {
		hopeless = d.hopeless(v, began)
		return done(v) || hopeless != ""
	})
	if err == nil && !done(last) {
		return fmt.Errorf("%w for %s: %s", harness.ErrUnmet, want, hopeless)
	}
	return err
}

// awaitView returns the first view that ends a wait. Polls count from now.
func (d *driver) awaitView(ctx context.Context, want string, ends func(view) bool) (last view, err error) {
	mark := d.observer.mark(ctx)
	promising := func(ctx context.Context) bool { return d.observer.promising(ctx, mark, ends) }
	err = d.awaitSparingly(ctx, want, d.world.Timing("step"), promising, func(ctx context.Context) (string, bool) {
		v, err := d.observer.look(ctx, mark, ends)
		last = v
		return describe(v, err), ends(v)
	})
	return last, err
}

// awaitSparingly looks at the observer's pace, and sooner only when that is promising. A look takes
// many requests, which would slow the very device that is waited for.
func (d *driver) awaitSparingly(ctx context.Context, want string, within time.Duration, promising func(context.Context) bool, look func(context.Context) (string, bool)) error {
	var seen string
	var next time.Time
	return d.world.Await(ctx, want, within, func(ctx context.Context) (_ string, done bool) {
		if !time.Now().Before(next) || promising(ctx) {
			seen, done = look(ctx)
			next = time.Now().Add(lookInterval)
		}
		return seen, done
	})
}

// hopeless says why nothing more will happen until another step.
func (d *driver) hopeless(v view, began time.Duration) string {
	for _, f := range d.world.InForce() {
		frozen := f.Node == deviceRole && harness.Has(f, step.Freezes|step.HoldsDisk)
		cutOff := harness.Has(f, step.Cuts|step.Freezes)
		if f.Bit && f.From <= v.at && (frozen || cutOff && v.sight.Ready && v.stood(began) >= d.patience) {
			return fmt.Sprintf("a %s is in force", f.Verb)
		}
	}
	switch {
	case d.unheard(v, began):
		return fmt.Sprintf("no poll was answered for %s", d.silence)
	case v.answered >= d.maxPolls && v.stood(began) >= d.patience && !v.updating():
		return fmt.Sprintf("after %d polls the device %s", v.answered, v.sight)
	}
	return ""
}

func describe(v view, err error) string {
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("after %d answered polls the device %s and %s", v.answered, v.sight, v.report)
}
