package configdeferral

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The messages of the controller's operator API. Those that its journal holds go into the
// history as they are.

// config is one generation of the desired config.
type config struct {
	Generation int64    `json:"generation"`
	Hash       string   `json:"hash"`
	BaseOS     string   `json:"baseOS,omitempty"`
	Volumes    []string `json:"volumes,omitempty"`
	Apps       []app    `json:"apps,omitempty"`
}

type app struct {
	Name    string   `json:"name"`
	Version string   `json:"version"`
	Volumes []string `json:"volumes,omitempty"`
}

// poll is a poll that reached the controller, and its reply. That the reply reached the device
// is known only once a later poll's Ack repeats its Receipt.
type poll struct {
	Boot       string `json:"boot"`
	Hash       string `json:"hash,omitempty"`
	Ack        string `json:"ack,omitempty"`
	Receipt    string `json:"receipt"`
	Generation int64  `json:"generation"`
	Modified   bool   `json:"modified"`
}

// report is what the device says of itself.
type report struct {
	Backup   int64     `json:"backup"`
	Apps     []app     `json:"apps,omitempty"`
	Volumes  []string  `json:"volumes,omitempty"`
	OS       osStatus  `json:"os"`
	Deferred []problem `json:"deferred,omitempty"`
	Errors   []problem `json:"errors,omitempty"`
}

type osStatus struct {
	Version string `json:"version"`
	Update  update `json:"update,omitzero"`
}

type update struct {
	Version string `json:"version"`
	State   string `json:"state"`
	Reason  string `json:"reason,omitempty"`
}

type problem struct {
	Item   string `json:"item"`
	Reason string `json:"reason"`
}

type journalPage struct {
	Epoch   string          `json:"epoch"`
	Records []journalRecord `json:"records"`
}

type journalRecord struct {
	Seq    int64   `json:"seq"`
	Config *config `json:"config"`
	Poll   *poll   `json:"poll"`
	Report *report `json:"report"`
}

func (config) Kind() string { return "configdeferral.config" }
func (poll) Kind() string   { return "configdeferral.poll" }
func (report) Kind() string { return "configdeferral.report" }

func (c config) String() string {
	return fmt.Sprintf("config %d wants %s", c.Generation, inventory(c.Apps, c.Volumes, cmp.Or(c.BaseOS, "unchanged")))
}

func (p poll) String() string {
	if p.Modified {
		return fmt.Sprintf("poll answered with config %d", p.Generation)
	}
	return fmt.Sprintf("poll answered: config %d not modified", p.Generation)
}

func (r report) String() string {
	parts := []string{"reports " + inventory(r.Apps, r.Volumes, r.OS.Version)}
	if r.OS.Update.Version != "" {
		parts = append(parts, r.OS.Update.String())
	}
	if r.Backup > 0 {
		parts = append(parts, fmt.Sprintf("backup is config %d", r.Backup))
	}
	for _, p := range slices.Concat(r.Deferred, r.Errors) {
		parts = append(parts, p.Item+": "+p.Reason)
	}
	return strings.Join(parts, "; ")
}

func (u update) String() string {
	if u.Reason != "" {
		return fmt.Sprintf("update to %s %s (%s)", u.Version, u.State, u.Reason)
	}
	return fmt.Sprintf("update to %s %s", u.Version, u.State)
}

func (u update) underWay() bool {
	return u.Version != "" && u.State != "committed" && u.State != "failed"
}

func (c *config) remove(name string) {
	i := slices.IndexFunc(c.Apps, named(name))
	if i < 0 {
		return
	}
	c.Volumes = slices.DeleteFunc(c.Volumes, func(v string) bool { return slices.Contains(c.Apps[i].Volumes, v) })
	c.Apps = slices.Delete(c.Apps, i, i+1)
}

func named(name string) func(app) bool {
	return func(a app) bool { return a.Name == name }
}

// flavour returns the next-to-last part of an OS version, or "" if it has fewer than three.
func flavour(version string) string {
	parts := strings.Split(version, "-")
	if len(parts) < 3 {
		return ""
	}
	return parts[len(parts)-2]
}

// versions returns the apps as NAME@VERSION, sorted, so that two lists can be compared.
func versions(apps []app) []string {
	list := make([]string, len(apps))
	for i, a := range apps {
		list[i] = a.Name + "@" + a.Version
	}
	slices.Sort(list)
	return list
}

func inventory(apps []app, volumes []string, os string) string {
	return fmt.Sprintf("apps %v, volumes %v, OS %s", versions(apps), volumes, os)
}
