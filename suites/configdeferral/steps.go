package configdeferral

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
)

// DeployApp adds an app and its volumes to the desired config, in place of any app of that name.
type DeployApp struct {
	Name    string `yaml:"name" names:"app" doc:"The app's name."`
	Version string `yaml:"version,omitempty" doc:"Its version; 1 if left out."`
	Volumes int    `yaml:"volumes,omitempty" max:"9" doc:"How many volumes it uses. They are named NAME.1, NAME.2 and so on."`
}

// UpgradeApp changes an app's version in the desired config. A deleted app stays deleted.
type UpgradeApp struct {
	Name    string `yaml:"name" refers:"app" doc:"The app."`
	Version string `yaml:"version" doc:"Its new version."`
}

// DeleteApp removes an app and its volumes from the desired config.
type DeleteApp struct {
	Name string `yaml:"name" refers:"app" doc:"The app."`
}

// UpdateOS names the base OS in the desired config.
type UpdateOS struct {
	Version string `yaml:"version" doc:"RELEASE-FLAVOUR-ARCH, such as 16.0.0-kvm-amd64."`
}

// AwaitApp waits until an app's process runs on the device, or is gone.
type AwaitApp struct {
	Name  string `yaml:"name" refers:"app" doc:"The app."`
	State string `yaml:"state" enum:"running,gone" doc:"What to wait for."`
}

// AwaitVolume waits until a volume's directory is on the device, or is not.
type AwaitVolume struct {
	Name  string `yaml:"name" doc:"The volume, such as db.1."`
	State string `yaml:"state" enum:"present,absent" doc:"What to wait for."`
}

// AwaitBackup waits until the device reports the desired config as its backup checkpoint.
type AwaitBackup struct{}

// AwaitBoot waits until the device has booted, and records what it runs.
type AwaitBoot struct{}

// AwaitOS waits until the device has booted a version of the OS, on trial or for good.
type AwaitOS struct {
	Version string `yaml:"version" doc:"RELEASE-FLAVOUR-ARCH, such as 16.0.0-kvm-amd64."`
}

// AwaitPolls waits until the device has received, and acted on, the replies to further polls.
type AwaitPolls struct {
	Count    int  `yaml:"count,omitempty" max:"100" doc:"How many; one if left out."`
	Modified bool `yaml:"modified,omitempty" doc:"Count only those that were answered with the whole config."`
}

// Settle waits until the device is quiet, and has it judged as at the audit.
type Settle struct{}

func (DeployApp) Verb() string   { return "deploy-app" }
func (UpgradeApp) Verb() string  { return "upgrade-app" }
func (DeleteApp) Verb() string   { return "delete-app" }
func (UpdateOS) Verb() string    { return "update-os" }
func (AwaitApp) Verb() string    { return "await-app" }
func (AwaitVolume) Verb() string { return "await-volume" }
func (AwaitBackup) Verb() string { return "await-backup" }
func (AwaitBoot) Verb() string   { return "await-boot" }
func (AwaitOS) Verb() string     { return "await-os" }
func (AwaitPolls) Verb() string  { return "await-polls" }
func (Settle) Verb() string      { return "settle" }

// Validate rejects a name or a version that could not be a file name.
func (s DeployApp) Validate() error {
	return errors.Join(checkWord("name", s.Name), checkWord("version", cmp.Or(s.Version, "1")))
}

// Validate rejects a version that could not be a file name.
func (s UpgradeApp) Validate() error { return checkWord("version", s.Version) }

// Validate rejects a version with no flavour.
func (s UpdateOS) Validate() error { return checkOSVersion(s.Version) }

// Validate rejects a version with no flavour.
func (s AwaitOS) Validate() error { return checkOSVersion(s.Version) }

// Validate rejects a name that no volume could have.
func (s AwaitVolume) Validate() error {
	if !volumeName.MatchString(s.Name) {
		return fmt.Errorf("%q cannot be a volume; write APP.N, such as db.1 for the first volume of db", s.Name)
	}
	return nil
}

var volumeName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._+-]{0,63}\.[1-9]$`)

var word = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._+-]{0,63}$`)

func checkWord(field, value string) error {
	if !word.MatchString(value) {
		return fmt.Errorf("%q cannot be a %s; use up to 64 letters, digits and . _ + -, starting with a letter or digit", value, field)
	}
	return nil
}

func checkOSVersion(version string) error {
	if flavour(version) == "" {
		return fmt.Errorf("the version %q has no flavour; write RELEASE-FLAVOUR-ARCH, such as 16.0.0-kvm-amd64", version)
	}
	return checkWord("version", version)
}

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
