package configdeferral

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

func (d *driver) deployApp(ctx context.Context, s DeployApp) error {
	return d.edit(ctx, func(c *config) {
		c.remove(s.Name)
		added := app{Name: s.Name, Version: cmp.Or(s.Version, "1")}
		for i := range s.Volumes {
			added.Volumes = append(added.Volumes, fmt.Sprintf("%s.%d", s.Name, i+1))
		}
		c.Apps, c.Volumes = append(c.Apps, added), append(c.Volumes, added.Volumes...)
	})
}

func (d *driver) upgradeApp(ctx context.Context, s UpgradeApp) error {
	return d.edit(ctx, func(c *config) {
		if i := slices.IndexFunc(c.Apps, named(s.Name)); i >= 0 {
			c.Apps[i].Version = s.Version
		}
	})
}

func (d *driver) purgeApp(ctx context.Context, s PurgeApp) error {
	d.purges++
	return d.edit(ctx, func(c *config) {
		i := slices.IndexFunc(c.Apps, named(s.Name))
		if i < 0 {
			return
		}
		fresh := slices.Clone(c.Apps[i].Volumes)
		for n, old := range fresh {
			fresh[n] = fmt.Sprintf("%s.%d+%d", s.Name, n+1, d.purges)
			c.Volumes = append(slices.DeleteFunc(c.Volumes, func(v string) bool { return v == old }), fresh[n])
		}
		c.Apps[i].Volumes = fresh
	})
}

func (d *driver) deleteApp(ctx context.Context, s DeleteApp) error {
	return d.edit(ctx, func(c *config) { c.remove(s.Name) })
}

func (d *driver) updateOS(ctx context.Context, s UpdateOS) error {
	return d.edit(ctx, func(c *config) { c.BaseOS = s.Version })
}

func (d *driver) awaitApp(ctx context.Context, s AwaitApp) error {
	return d.await(ctx, fmt.Sprintf("app %s %s", s.Name, s.State), func(v view) bool {
		return slices.ContainsFunc(v.sight.Apps, named(s.Name)) == (s.State == "running")
	})
}

func (d *driver) awaitVolume(ctx context.Context, s AwaitVolume) error {
	return d.await(ctx, fmt.Sprintf("volume %s %s", s.Name, s.State), func(v view) bool {
		_, present := v.sight.Volumes[s.Name]
		return present == (s.State == "present")
	})
}

// awaitBackup waits for a poll instead where the target may have no backup to show.
func (d *driver) awaitBackup(ctx context.Context, _ AwaitBackup) error {
	if !d.world.Checks("boots-offline") {
		return d.awaitPolls(ctx, AwaitPolls{})
	}
	return d.await(ctx, "the desired config as the backup", func(v view) bool {
		return !v.sight.Blind && v.report.Backup == v.asBackup
	})
}

// awaitBoot gives a device that boots cut off, and runs the wrong apps, the time to start the right ones.
func (d *driver) awaitBoot(ctx context.Context, _ AwaitBoot) error {
	if err := d.await(ctx, "the device booted", func(view) bool { return true }); err != nil {
		return err
	}
	if !slices.ContainsFunc(d.world.InForce(), func(f history.Span) bool { return harness.Has(f, step.Cuts) }) {
		return nil
	}
	within := d.world.Timing("step") + d.patience
	return d.world.Await(ctx, "the apps of a checkpoint", within, func(context.Context) (string, bool) {
		t := index(d.world.History())
		b, judged := t.offlineBoot(len(t.starts) - 1)
		return b.last.Text, !judged || b.right || b.final || d.world.Now()-b.last.At > d.patience+timePerSight
	})
}

func (d *driver) awaitOS(ctx context.Context, s AwaitOS) error {
	return d.await(ctx, "OS "+s.Version, func(v view) bool { return v.sight.OS == s.Version })
}

func (d *driver) awaitPolls(ctx context.Context, s AwaitPolls) error {
	count := max(s.Count, 1)
	if s.Modified {
		return d.await(ctx, fmt.Sprintf("%d polls answered with the config", count), func(v view) bool { return v.modified >= count })
	}
	return d.await(ctx, fmt.Sprintf("%d polls answered", count), func(v view) bool { return v.answered >= count })
}
