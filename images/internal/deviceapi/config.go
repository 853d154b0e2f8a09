// Package deviceapi is the JSON protocol between the device agent and its controller.
package deviceapi

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Spec is everything that a device should have. Whatever it leaves out is to be deleted.
type Spec struct {
	// BaseOS is the version to run. Empty means whichever is installed.
	BaseOS  string   `json:"baseOS,omitempty"`
	Volumes []string `json:"volumes,omitempty"`
	Apps    []App    `json:"apps,omitempty"`
}

// App is one workload and the volumes that it uses.
type App struct {
	Name    string   `json:"name"`
	Version string   `json:"version"`
	Volumes []string `json:"volumes,omitempty"`
}

// Config is a Spec as the controller has accepted it.
type Config struct {
	// Generation counts the device's edits, from 1.
	Generation int64 `json:"generation"`
	// Hash identifies the generation and its content.
	Hash string `json:"hash"`
	Spec
}

// Equal reports whether a process started for one app would serve as the other.
func (a App) Equal(b App) bool {
	return a.Name == b.Name && a.Version == b.Version && slices.Equal(a.Volumes, b.Volumes)
}

// App returns the app with the given name.
func (s Spec) App(name string) (App, bool) {
	i := slices.IndexFunc(s.Apps, func(a App) bool { return a.Name == name })
	if i < 0 {
		return App{}, false
	}
	return s.Apps[i], true
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._+-]{0,99}$`)

// CheckName refuses a name that is not safe as a file name or an argument. What says what it names.
func CheckName(what, name string) error {
	if !namePattern.MatchString(name) {
		return fmt.Errorf("%s %q: use 1 to 100 letters, digits and . _ + -, starting with a letter or digit", what, name)
	}
	return nil
}

// CheckOSVersion refuses a version that has no flavour.
func CheckOSVersion(version string) error {
	if err := CheckName("OS version", version); err != nil {
		return err
	}
	if Flavour(version) == "" {
		return fmt.Errorf("OS version %q: write it as RELEASE-FLAVOUR-ARCH, such as 16.0.0-kvm-amd64", version)
	}
	return nil
}

// Flavour returns the next-to-last part of an OS version, or "" if it has fewer than three.
func Flavour(version string) string {
	parts := strings.Split(version, "-")
	if len(parts) < 3 {
		return ""
	}
	return parts[len(parts)-2]
}

// Validate returns the first reason for which no device could apply the spec.
func (s Spec) Validate() error {
	if s.BaseOS != "" {
		if err := CheckOSVersion(s.BaseOS); err != nil {
			return err
		}
	}
	for i, volume := range s.Volumes {
		if err := CheckName("volume", volume); err != nil {
			return err
		}
		if slices.Contains(s.Volumes[:i], volume) {
			return fmt.Errorf("volume %q is listed twice", volume)
		}
	}
	for i, app := range s.Apps {
		if _, twice := (Spec{Apps: s.Apps[:i]}).App(app.Name); twice {
			return fmt.Errorf("app %q is listed twice", app.Name)
		}
		if err := s.validateApp(app); err != nil {
			return err
		}
	}
	return nil
}

func (s Spec) validateApp(app App) error {
	if err := CheckName("app", app.Name); err != nil {
		return err
	}
	if err := CheckName("app version", app.Version); err != nil {
		return err
	}
	for _, volume := range app.Volumes {
		if !slices.Contains(s.Volumes, volume) {
			return fmt.Errorf("app %q uses volume %q: add it to volumes", app.Name, volume)
		}
	}
	return nil
}
