package configdeferral

import (
	"context"
	"fmt"
	"slices"

	"github.com/aftershock/aftershock/harness/history"
)

// probeApp is the app that the audit deploys.
const probeApp = "aftershock-probe"

// checkRecovery records whether both nodes work again. A device may look right only because nothing has been asked of
// it since a fault, or at all, so one that looks right is given a new app to run and report.
func (d *driver) checkRecovery(ctx context.Context, t *timeline, last view, how ending) error {
	polling := history.Recovery{Work: "poll"}
	if how == silent {
		polling.Failure = fmt.Sprintf("no poll was answered for %s", d.silence)
	}
	if how == silent && last.sight.Blind {
		d.world.Record(controllerRole, history.Recovery{Work: "serve its journal", Failure: polling.Failure})
		return nil
	}
	d.world.Record(deviceRole, polling)

	ranAnApp := slices.ContainsFunc(t.sights, func(s history.Entry[sight]) bool { return len(s.Value.Apps) > 0 })
	if how != quiet || !last.right() || ranAnApp && len(t.faults) == 0 {
		return nil
	}
	if err := d.deployApp(ctx, DeployApp{Name: probeApp}); err != nil {
		return err
	}
	began := d.world.Now()
	works := func(v view) bool { return v.right() && slices.ContainsFunc(v.sight.Apps, named(probeApp)) }
	last, err := d.awaitView(ctx, "a new app to run", func(v view) bool { return works(v) || d.ending(v, began) != "" })
	running := history.Recovery{Work: "run and report a new app"}
	switch {
	case err != nil:
		return err
	case works(last):
	case !ranAnApp:
		return fmt.Errorf("the device never ran an app: %s", describe(last, nil))
	default:
		running.Failure = describe(last, nil)
	}
	d.world.Record(deviceRole, running)
	return nil
}
