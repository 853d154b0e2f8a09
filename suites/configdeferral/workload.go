package configdeferral

import (
	"cmp"
	"context"
	"fmt"
	"slices"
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

func (d *driver) awaitBackup(ctx context.Context, _ AwaitBackup) error {
	return d.await(ctx, "the desired config as the backup", func(v view) bool {
		return !v.sight.Blind && v.report.Backup == v.desired.Generation
	})
}

func (d *driver) awaitBoot(ctx context.Context, _ AwaitBoot) error {
	return d.await(ctx, "the device booted", func(view) bool { return true })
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
