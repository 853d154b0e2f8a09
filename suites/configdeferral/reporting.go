package configdeferral

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

func mentions(problems []problem, item string) bool {
	return slices.ContainsFunc(problems, func(p problem) bool {
		return p.Item == item || p.Item == "config" || p.Item == "volumes" && strings.HasPrefix(item, "volume/")
	})
}

// unreported lists the work that is outstanding and that the report does not own up to.
func unreported(want config, have sight, said report) []string {
	items := slices.Concat(surplus(want, have), lacking(want, have))
	if want.BaseOS != "" && want.BaseOS != have.OS && said.OS.Update.Version != want.BaseOS {
		items = append(items, "os")
	}
	return slices.DeleteFunc(items, func(item string) bool {
		return mentions(said.Deferred, item) || mentions(said.Errors, item)
	})
}

// deferralIsReported looks at the whole run, since a later edit can free the work and hide the silence.
func deferralIsReported(t *timeline, j *harness.Judgement) {
	if t.final != nil && len(t.configs) > 1 {
		j.Evidence++
	}
	var generation int64
	var since map[string]history.Event
	for _, s := range t.sights {
		want, said := latest(t.configs, s.At), latest(t.reports, s.At)
		if want.Value.Generation != generation {
			generation, since = want.Value.Generation, nil
		}
		next := map[string]history.Event{}
		var overdue []string
		for _, item := range unreported(want.Value, s.Value, said.Value) {
			first, ok := since[item]
			if !ok || t.interrupted(first.At, s.At) {
				first = s.Event
			}
			next[item] = first
			if t.answered(generation, first.At, s.Value.Began) >= t.terms.QuietPolls &&
				s.Value.Began-first.At >= t.terms.Patience {
				overdue = append(overdue, item)
			}
		}
		if len(overdue) > 0 {
			j.ViolateAs(cause(want.Value, said.Value, overdue[0]),
				proof(want.Event, said.Event, next[overdue[0]], s.Event),
				"held back for %d polls, and in no report as deferred or failed: %s",
				t.terms.QuietPolls, strings.Join(overdue, ", "))
			return
		}
		since = next
	}
}

// interrupted reports whether a fault may have eaten a report or held the work up unknown to the agent, or a
// restart has given the device its work anew. A delay does neither to a device whose polls are answered.
func (t *timeline) interrupted(from, to time.Duration) bool {
	return len(between(t.starts, from, to)) > 0 || t.faulted(from, to, func(f history.Span) bool {
		return f.Link != "" && !harness.Has(f, step.Delays) || onDevice(step.Restarts|step.HoldsDisk|step.Freezes)(f)
	})
}

var statusIsTrue = onceQuiet(reportIsTrue)

func reportIsTrue(_ *timeline, f outcome, j *harness.Judgement) {
	if f.ending == restless {
		return
	}
	j.Evidence++
	events := proof(f.report.Event, f.sight.Event, f.end)
	if f.report.Kind == "" {
		j.ViolateAs("no report", events, "the device never reported")
		return
	}
	for _, u := range untruths(f.report.Value, f.sight.Value) {
		j.ViolateAs(u.kind, events, "the device reports %s", u.text)
	}
}

type untruth struct{ kind, text string }

func untruths(said report, have sight) (all []untruth) {
	add := func(kind, format string, args ...any) { all = append(all, untruth{kind, fmt.Sprintf(format, args...)}) }
	if !slices.Equal(versions(said.Apps), versions(have.Apps)) {
		add("wrong workload", "the apps %v, but runs %v", versions(said.Apps), versions(have.Apps))
	}
	if !slices.Equal(slices.Sorted(slices.Values(said.Volumes)), have.volumeNames()) {
		add("wrong workload", "the volumes %v, but has %v", said.Volumes, have.volumeNames())
	}
	if said.OS.Version != have.OS {
		add("wrong os", "OS %s, but runs %s", said.OS.Version, have.OS)
	} else if u := said.OS.Update; u.State == "committed" && u.Version != have.OS {
		add("wrong os", "OS %s as committed, but runs %s", u.Version, have.OS)
	}
	return all
}
