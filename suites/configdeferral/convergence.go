package configdeferral

import (
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

// surplus lists what the device has and the config does not, as a report would name it.
func surplus(want config, have sight) []string {
	var items []string
	for _, a := range have.Apps {
		if !slices.ContainsFunc(want.Apps, named(a.Name)) {
			items = append(items, "app/"+a.Name)
		}
	}
	for _, name := range have.volumeNames() {
		if !slices.Contains(want.Volumes, name) {
			items = append(items, "volume/"+name)
		}
	}
	return items
}

// lacking lists the config's volumes that the device does not have, and its apps that do not run
// exactly once and at their version.
func lacking(want config, have sight) []string {
	var items []string
	for _, a := range want.Apps {
		running := slices.DeleteFunc(slices.Clone(have.Apps), func(other app) bool { return other.Name != a.Name })
		if len(running) != 1 || running[0].Version != a.Version {
			items = append(items, "app/"+a.Name)
		}
	}
	for _, name := range want.Volumes {
		if _, ok := have.Volumes[name]; !ok {
			items = append(items, "volume/"+name)
		}
	}
	return items
}

var (
	deletionsApplied = onceQuiet(nothingIs(surplus, "deleted, but still on the device"))
	configConverges  = onceQuiet(nothingIs(lacking, "not as the config wants"))
	updateCompletes  = onceQuiet(updateEnded)
)

// nothingIs checks that the device does not differ from the config in one way.
func nothingIs(differing func(config, sight) []string, complaint string) func(*timeline, outcome, *harness.Judgement) {
	return func(t *timeline, f outcome, j *harness.Judgement) {
		j.Evidence++
		if items := differing(f.desired.Value, f.sight.Value); len(items) > 0 {
			j.Violatef(proof(f.desired.Event, latest(t.polls, f.end.At).Event, f.sight.Event, f.end), "%s: %s", complaint, strings.Join(items, ", "))
		}
	}
}

func updateEnded(t *timeline, f outcome, j *harness.Judgement) {
	j.Evidence++
	want, u := f.desired.Value.BaseOS, f.report.Value.OS.Update
	events := proof(f.desired.Event, f.report.Event, f.sight.Event, f.end)
	switch {
	case want == "":
	case u.Version != want:
		j.Violatef(events, "the update to %s was never taken up", want)
	case u.State == "committed" && f.sight.Value.OS != want:
		j.Violatef(events, "the update to %s neither took nor was reported as failed: the device runs %s", want, f.sight.Value.OS)
	case u.underWay():
		j.Violatef(events, "the update to %s never ended: its state is still %q", want, u.State)
	case u.State == "failed" && !t.bearsOut(f):
		j.Violatef(events, "the update to %s failed with %q, which neither the desired config nor a fault explains", want, u.Reason)
	}
}

// bearsOut reports whether the reason for a failed update is true. A refused write is none once
// the disk has healed.
func (t *timeline) bearsOut(f outcome) bool {
	u := f.report.Value.OS.Update
	first := slices.IndexFunc(t.configs, func(c history.Entry[config]) bool { return c.Value.BaseOS == u.Version })
	ordered := t.configs[first].At
	switch u.Reason {
	case "volumes-exist":
		return len(f.desired.Value.Volumes) > 0 && flavour(u.Version) != flavour(f.sight.Value.OS)
	case "trial-interrupted":
		// A device whose disk fails cannot note why it is about to fall back.
		return t.faulted(ordered, f.end.At, onDevice(step.Reboot{}, step.PowerCut{})) || t.faulted(ordered, f.end.At, diskRefuses)
	case "contact-lost":
		return slices.ContainsFunc(t.trials(u.Version, ordered), t.lostContact)
	}
	return false
}
