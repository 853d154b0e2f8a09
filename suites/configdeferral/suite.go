// Package configdeferral tests a device agent that polls a controller for one whole config of
// apps, volumes and a base OS, and that may put part of it off behind an OS update.
package configdeferral

import (
	_ "embed"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/suites/internal/shipped"
)

const (
	deviceRole     = "device"
	controllerRole = "controller"
	link           = "device-controller"
)

//go:embed reference.yaml
var reference []byte

// Suite returns the suite "configdeferral". It needs no cluster.
func Suite() *harness.Suite {
	return &harness.Suite{
		Name: "configdeferral",
		Doc:  "A device agent that polls a controller for its apps, volumes and base OS.",
		Roles: []harness.Role{
			{Name: controllerRole, Ports: []string{"devices", "operator"}, Supporting: true, Faults: []string{"restore-disk"}},
			{Name: deviceRole, Ports: []string{"health"}, Faults: []string{"damage", "age-files", "not-found", "clock"}},
		},
		Links: []harness.Link{{Name: link, From: deviceRole, To: controllerRole, Port: "devices", HTTP: true}},
		Steps: []harness.StepKind{
			harness.Define("Adds an app and its volumes to the desired config.", (*driver).deployApp),
			harness.Define("Changes an app's version in the desired config.", (*driver).upgradeApp),
			harness.Define("Gives an app new, empty volumes in place of its own.", (*driver).purgeApp),
			harness.Define("Removes an app and its volumes from the desired config.", (*driver).deleteApp),
			harness.Define("Kills an app's processes on the device, behind the agent's back.", (*driver).killApp),
			harness.Define("Names the base OS in the desired config.", (*driver).updateOS),
			harness.Define("Waits until an app's process runs on the device, or is gone.", (*driver).awaitApp),
			harness.Define("Waits until a volume is on the device, or is not.", (*driver).awaitVolume),
			harness.Define("Waits until the device has the desired config as its backup checkpoint.", (*driver).awaitBackup),
			harness.Define("Waits until the device has booted, and records what it runs.", (*driver).awaitBoot),
			harness.Define("Waits until the device has booted a version of the OS.", (*driver).awaitOS),
			harness.Define("Waits until the device has received the replies to further polls.", (*driver).awaitPolls),
			harness.Define("Waits until the device is quiet, and has it judged as at the audit. End every fault first.", (*driver).settle),
		},
		Invariants:  invariants(),
		Timings:     timings,
		Reference:   reference,
		Fixtures:    shipped.Fixtures(),
		Targets:     shipped.Target("eve"),
		Open:        open,
		CheckTarget: checkTarget,
		Workload:    generate,
	}
}

func invariants() []harness.Invariant {
	return []harness.Invariant{
		{
			Name: "deletions-applied", Check: onTimeline(deletionsApplied),
			Doc: "After healing, with no further edit, a deleted app stops and its volumes go, within a number of polls.",
		},
		{
			Name: "config-converges", Check: onTimeline(configConverges),
			Doc: "After healing, with no further edit, every desired app runs at its desired version and has its volumes.",
		},
		{
			Name: "update-completes", Check: onTimeline(updateCompletes),
			Doc: "An OS update ends committed for good, or failed with a reason that is true of the config and the run.",
		},
		{
			Name: "deferral-is-reported", Check: onTimeline(deferralIsReported),
			Doc: "Work that is held back for more than a few polls shows in a report.",
		},
		{
			Name: "no-unordered-destruction", Check: onTimeline(noUnorderedDestruction),
			Doc: "No app is stopped for good and no volume's data is lost unless a config that was sent to the device says so.",
		},
		{
			Name: "status-is-true", Check: onTimeline(statusIsTrue),
			Doc: "Once quiet, what is reported is what runs, the OS version included.",
		},
		{
			Name: "boots-offline", Check: onTimeline(bootsOffline),
			Doc: "A device that boots cut off runs the checkpoint that its boot reason calls for.",
		},
	}
}
