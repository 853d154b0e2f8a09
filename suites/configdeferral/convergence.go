package configdeferral

import (
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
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
	deletionsApplied = onceQuiet(nothingIsLeft)
	configConverges  = onceQuiet(nothingIsMissing)
)

func nothingIsLeft(t *timeline, f outcome, j *harness.Judgement) {
	want := f.desired.Value
	if slices.ContainsFunc(between(t.sights, 0, f.end.At), func(s history.Entry[sight]) bool {
		return len(surplus(want, s.Value)) > 0
	}) {
		j.Evidence++
	}
	t.complain(f, j, "deleted, but still on the device", surplus(want, f.sight.Value))
}

func nothingIsMissing(t *timeline, f outcome, j *harness.Judgement) {
	if len(f.desired.Value.Apps) > 0 {
		j.Evidence++
	}
	items := slices.DeleteFunc(lacking(f.desired.Value, f.sight.Value), func(item string) bool {
		return t.refusedForDamage(f, item)
	})
	t.complain(f, j, "not as the config wants", items)
}

func (t *timeline) complain(f outcome, j *harness.Judgement, complaint string, items []string) {
	if len(items) == 0 {
		return
	}
	kind := cause(f.desired.Value, f.report.Value, items[0])
	if f.ending != quiet {
		kind = "device " + string(f.ending)
	}
	j.ViolateAs(kind, proof(f.desired.Event, latest(t.polls, f.end.At).Event, f.sight.Event, f.end),
		"%s: %s", complaint, strings.Join(items, ", "))
}

// cause is the kind of a violation by work that was not done: what stood in its way, as far as the report shows.
func cause(want config, said report, item string) string {
	switch u := said.OS.Update; {
	case slices.ContainsFunc(said.Errors, func(p problem) bool { return p.Item == item }):
		return "keeps failing"
	case mentions(said.Errors, item):
		return "after an error"
	case want.BaseOS != "" && u.Version == want.BaseOS && u.State != "committed":
		return "behind an update"
	}
	return "ignored"
}

// right reports whether the device has nothing left to do, and has said so.
func (v view) right() bool {
	return v.sight.Ready && v.updateOver() && (v.ignores.status || len(untruths(v.report, v.sight)) == 0) &&
		len(surplus(v.desired, v.sight)) == 0 && len(lacking(v.desired, v.sight)) == 0
}

func (v view) updating() bool { return !v.ignores.updates && v.report.OS.Update.underWay() }

// updateOver reports whether the ordered update has ended in a way that no waiting would change.
func (v view) updateOver() bool {
	switch u := v.report.OS.Update; {
	case v.desired.BaseOS == "" || v.ignores.updates:
		return true
	case u.Version != v.desired.BaseOS || u.underWay():
		return false
	case u.Reason == "volumes-exist":
		return gateIsShut(v.desired, v.sight)
	default:
		return u.State == "committed" || u.Reason == "trial-interrupted" || u.Reason == "contact-lost"
	}
}
