package configdeferral

import (
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

// loopBoots is how many reboots of its own, with no edit or fault among them, show that a device will never stop.
const loopBoots = 8

func updateCompletes(t *timeline, j *harness.Judgement) {
	for _, f := range t.fallbacks() {
		if why := t.wasCommitted(f); why.Kind != "" {
			kind := "commit undone"
			if why.Kind != (report{}).Kind() {
				kind = "unreported commit undone"
			}
			j.ViolateAs(kind, proof(why, f.before.Event, f.after.Event),
				"the update to %s was committed, and then the device went back to %s",
				f.before.Value.OS, f.after.Value.OS)
			break
		}
	}
	onceQuiet(updateEnded)(t, j)
	if f := t.final; f != nil && f.ending == updating && len(j.Violations) == 0 {
		updateIsStuck(t, *f, j)
	}
}

// A fallback is two sights between which the device left an ordered OS for one that was not ordered since.
type fallback struct{ before, after history.Entry[sight] }

// fallbacks leaves out those that may follow from damage to the device's own state.
func (t *timeline) fallbacks() (all []fallback) {
	var before history.Entry[sight]
	for _, after := range t.sights {
		if !after.Value.Ready {
			continue
		}
		if orders := t.ordersSince(before.Value.OS); after.Value.OS != before.Value.OS && len(orders) > 0 &&
			!slices.ContainsFunc(between(orders, 0, after.At), ordering(after.Value.OS)) &&
			!t.faulted(orders[0].At, after.At, t.damagesState) {
			all = append(all, fallback{before, after})
		}
		before = after
	}
	return all
}

// ordersSince returns the configs from the first that names a version on.
func (t *timeline) ordersSince(version string) []history.Entry[config] {
	if i := slices.IndexFunc(t.configs, ordering(version)); i >= 0 {
		return t.configs[i:]
	}
	return nil
}

func ordering(version string) func(history.Entry[config]) bool {
	return func(c history.Entry[config]) bool { return version != "" && c.Value.BaseOS == version }
}

// wasCommitted returns the event which shows that a fallback came after the commit, or the zero event.
func (t *timeline) wasCommitted(f fallback) history.Event {
	for _, r := range between(t.reports, 0, f.after.At) {
		if u := r.Value.OS.Update; u.Version == f.before.Value.OS && u.State == "committed" {
			return r.Event
		}
	}
	muted, ok := t.mutedTrial(f)
	if !ok || !slices.ContainsFunc(t.rehearsals, func(r history.Entry[rehearsal]) bool {
		return r.Value.Committed && r.Value.Muted
	}) {
		return history.Event{}
	}
	return t.commitsWithin(muted.stretch)
}

func updateEnded(t *timeline, f outcome, j *harness.Judgement) {
	want, u := f.desired.Value.BaseOS, f.report.Value.OS.Update
	if want == "" {
		return
	}
	j.Evidence++
	events := proof(f.desired.Event, f.report.Event, f.sight.Event, f.end)
	switch {
	case u.Version != want:
		j.ViolateAs("never taken up", events, "the update to %s was never taken up", want)
	case u.State == "committed" && f.sight.Value.OS != want:
		j.ViolateAs("commit undone", events,
			"the update to %s neither took nor was reported as failed: the device runs %s", want, f.sight.Value.OS)
	case u.underWay():
		j.ViolateAs("never ends", events, "the update to %s never ended: its state is still %q", want, u.State)
	case u.State == "failed" && !t.bearsOut(f):
		j.ViolateAs(falseReason(u, f.sight.Value), events,
			"the update to %s failed with %q, which neither the desired config nor a fault explains", want, u.Reason)
	}
}

// falseReason is the kind of a failure that nothing bears out. A reason outside the protocol may hold any text.
func falseReason(u update, have sight) string {
	switch u.Reason {
	case "volumes-exist":
		if len(have.Volumes) > 0 {
			return "blocked by volumes"
		}
		return "blocked by volumes that are gone"
	case "write-failed", "trial-interrupted", "contact-lost":
		return "false " + u.Reason
	}
	return "unknown reason"
}

// updateIsStuck judges an update that outlasted the audit's wait.
// A long trial looks the same, so that alone is no fault.
func updateIsStuck(t *timeline, f outcome, j *harness.Judgement) {
	u, left := f.report.Value.OS.Update, t.leftAlone(f)
	forced := func(s history.Entry[history.Start]) bool { return s.Value.Reason != "requested" }
	boots := slices.DeleteFunc(slices.Clone(between(t.starts, left, f.end.At)), forced)
	if len(boots) >= loopBoots {
		j.ViolateAs("reboots for ever", proof(f.desired.Event, boots[0].Event, boots[len(boots)-1].Event, f.end),
			"the update to %s never ended: the device has started %d times for it", u.Version, len(boots))
	} else if quicker := latest(t.rehearsals, history.Never); quicker.Value.outran(t.stuckFor(f)) {
		j.ViolateAs("never ends", proof(f.desired.Event, f.report.Event, f.end, quicker.Event),
			"the update to %s never ended: its state is still %q", u.Version, u.State)
	}
}

// stuckFor returns for how long an outcome's update had made no progress, with nothing in its way.
func (t *timeline) stuckFor(f outcome) time.Duration {
	end := f.end.At
	return end - max(t.leftAlone(f), latest(t.starts, end).At, t.reportedSince(f.report.Value.OS.Update, end))
}

// reportedSince returns when the device began to report an update as it did at some time.
func (t *timeline) reportedSince(u update, at time.Duration) time.Duration {
	for _, r := range slices.Backward(between(t.reports, 0, at)) {
		if r.Value.OS.Update != u {
			break
		}
		at = r.At
	}
	return at
}

// bearsOut reports whether the reason for a failed update is true. A refused write is none once
// the disk has healed.
func (t *timeline) bearsOut(f outcome) bool {
	u := f.report.Value.OS.Update
	switch u.Reason {
	case "volumes-exist":
		return gateIsShut(f.desired.Value, f.sight.Value)
	case "trial-interrupted":
		return slices.ContainsFunc(t.trials(u, f.end.At), t.cutShort)
	case "contact-lost":
		return slices.ContainsFunc(t.trials(u, f.end.At), t.lostContact)
	}
	return false
}

func gateIsShut(want config, have sight) bool {
	return len(want.Volumes) > 0 && flavour(want.BaseOS) != flavour(have.OS)
}
