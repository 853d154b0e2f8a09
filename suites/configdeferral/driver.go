package configdeferral

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

type driver struct {
	world                harness.World
	observer             *observer
	quietPolls, maxPolls int
}

func open(_ context.Context, w harness.World) (harness.Driver, error) {
	quietPolls, err1 := strconv.Atoi(w.Setting("quiet-polls"))
	maxPolls, err2 := strconv.Atoi(w.Setting("max-polls"))
	if err1 != nil || err2 != nil || quietPolls < 2 || maxPolls <= quietPolls {
		return nil, fmt.Errorf("the target has quiet-polls %q and max-polls %q; give whole numbers, the first 2 or more and the second greater",
			w.Setting("quiet-polls"), w.Setting("max-polls"))
	}
	return &driver{world: w, quietPolls: quietPolls, maxPolls: maxPolls}, nil
}

// Begin enrols the device with an empty config and waits until it is in contact.
func (d *driver) Begin(ctx context.Context) error {
	o := &observer{world: d.world, controller: newOperatorAPI(d.world), device: newDevice(d.world), receipts: map[string]numberedPoll{}}
	d.observer = o
	d.world.Record(deviceRole, terms{QuietPolls: d.quietPolls, VolumesDir: o.device.volumesOnDisk()})
	if _, err := o.controller.replace(ctx, config{}); err != nil {
		return fmt.Errorf("enrolling the device: %w", err)
	}
	d.world.Go(o.watch)
	return d.await(ctx, "the device's first poll", func(v view) bool { return v.report.OS.Version != "" })
}

// edit changes the desired config. An edit that fails is an error only if no fault can explain it.
func (d *driver) edit(ctx context.Context, change func(*config)) error {
	o := d.observer
	current, err := o.controller.desired(ctx)
	if err == nil {
		o.sawConfig(current)
		current.Apps, current.Volumes = slices.Clone(current.Apps), slices.Clone(current.Volumes)
		change(&current)
		current, err = o.controller.replace(ctx, current)
	}
	if err == nil {
		o.sawConfig(current)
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
	mark := d.observer.mark(ctx)
	done := func(v view) bool { return v.sight.Ready && met(v) }
	var hopeless string
	err := d.world.Await(ctx, want, d.world.Timing("step"), func(ctx context.Context) (string, bool) {
		faults := d.world.InForce()
		v, err := d.observer.look(ctx, mark, done)
		if err == nil && done(v) {
			return "", true
		}
		hopeless = d.hopeless(faults, v)
		return describe(v, err), hopeless != ""
	})
	if err == nil && hopeless != "" {
		return fmt.Errorf("%w for %s: %s", harness.ErrUnmet, want, hopeless)
	}
	return err
}

// hopeless says why nothing more will happen until another step, given the faults in force before a look.
func (d *driver) hopeless(faults []history.Span, v view) string {
	for _, f := range faults {
		frozen := f.Node == deviceRole && (f.Verb == "pause" || f.Verb == "hold-disk")
		cutOff := f.Verb == "partition" || f.Verb == "pause"
		if frozen || cutOff && v.sight.Ready {
			return fmt.Sprintf("a %s is in force", f.Verb)
		}
	}
	if v.answered >= d.maxPolls {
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

// Audit makes no edit, for any edit would free deferred work. It waits until the device has
// answered enough polls with nothing changing, so a slow machine only makes it longer.
func (d *driver) Audit(ctx context.Context) error {
	mark, marked := 0, false
	var last view
	var result audited
	err := d.world.Await(ctx, "a quiet device", d.world.Timing("audit"), func(ctx context.Context) (string, bool) {
		v, err := d.observer.look(ctx, mark, func(v view) bool { return !marked || d.ending(v) != "" })
		switch {
		case err != nil || v.sight.Blind:
		case !marked:
			mark, marked = v.polls, true
		default:
			last, result = v, audited{Ending: d.ending(v), Polls: v.answered}
		}
		return describe(v, err), result.Ending != ""
	})
	if errors.Is(err, harness.ErrUnmet) && last.sight.Ready && last.answered == 0 {
		result.Ending, err = silent, nil
	}
	if err == nil {
		d.world.Record(deviceRole, result)
	}
	return err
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
