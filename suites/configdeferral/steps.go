package configdeferral

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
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

// PurgeApp gives an app new, empty volumes in place of its own in the desired config. A deleted app stays deleted.
type PurgeApp struct {
	Name string `yaml:"name" refers:"app" doc:"The app. The run's first purge names its volumes NAME.1+1, NAME.2+1 and so on."`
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

// AwaitBackup waits until the device has the desired config as its backup checkpoint.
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
func (PurgeApp) Verb() string    { return "purge-app" }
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

var volumeName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._+-]{0,63}\.[1-9](\+[1-9][0-9]*)?$`)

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
