package configdeferral

import (
	"slices"
	"strings"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

// unreported lists the work that is outstanding and that the report does not own up to.
func unreported(want config, have sight, said report) []string {
	mentions := func(item string) bool {
		return slices.ContainsFunc(slices.Concat(said.Deferred, said.Errors), func(p problem) bool {
			return p.Item == item || p.Item == "config" || p.Item == "volumes" && strings.HasPrefix(item, "volume/")
		})
	}
	items := slices.Concat(surplus(want, have), lacking(want, have))
	if want.BaseOS != "" && want.BaseOS != have.OS && said.OS.Update.Version != want.BaseOS {
		items = append(items, "os")
	}
	return slices.DeleteFunc(items, mentions)
}

// deferralIsReported looks at the whole run, since a later edit can free the work and hide the silence.
func deferralIsReported(t *timeline, j *harness.Judgement) {
	if t.final != nil {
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
			if t.answered(generation, first.At, s.Value.Began) >= t.terms.QuietPolls {
				overdue = append(overdue, item)
			}
		}
		if len(overdue) > 0 {
			j.Violatef(proof(want.Event, said.Event, next[overdue[0]], s.Event),
				"held back for %d polls, and in no report as deferred or failed: %s", t.terms.QuietPolls, strings.Join(overdue, ", "))
			return
		}
		since = next
	}
}

// interrupted reports whether a fault of the link may have eaten a report, or a restart has given the device its work anew.
func (t *timeline) interrupted(from, to time.Duration) bool {
	return len(between(t.starts, from, to)) > 0 || t.faulted(from, to, func(f history.Span) bool { return f.Link != "" || restartsDevice(f) })
}

var statusIsTrue = onceQuiet(reportIsTrue)

func reportIsTrue(_ *timeline, f outcome, j *harness.Judgement) {
	if f.ending == restless {
		return
	}
	j.Evidence++
	said, have := f.report.Value, f.sight.Value
	events := proof(f.report.Event, f.sight.Event, f.end)
	if f.report.Kind == "" {
		j.Violatef(events, "the device never reported")
		return
	}
	if !slices.Equal(versions(said.Apps), versions(have.Apps)) {
		j.Violatef(events, "the device reports the apps %v, but runs %v", versions(said.Apps), versions(have.Apps))
	}
	if !slices.Equal(slices.Sorted(slices.Values(said.Volumes)), have.volumeNames()) {
		j.Violatef(events, "the device reports the volumes %v, but has %v", said.Volumes, have.volumeNames())
	}
	if said.OS.Version != have.OS {
		j.Violatef(events, "the device reports OS %s, but runs %s", said.OS.Version, have.OS)
	} else if u := said.OS.Update; u.State == "committed" && u.Version != have.OS {
		j.Violatef(events, "the device reports OS %s as committed, but runs %s", u.Version, have.OS)
	}
}
