package configdeferral

import (
	"slices"
	"sort"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

// timeline is a history sorted into what the invariants ask of it.
type timeline struct {
	terms   terms
	configs []history.Entry[config]
	polls   []history.Entry[poll]
	contact contact
	reports []history.Entry[report]
	// sights leaves out those taken while the journal could not be read, which nothing explains yet.
	sights []history.Entry[sight]
	gaps   []history.Entry[gap]
	starts []history.Entry[history.Start]
	exits  []history.Entry[history.Exit]
	faults []history.Span
	// outcomes are those of each settle that no fault disturbed, and then the audit's.
	outcomes []outcome
	// final is the audit's outcome, or nil if that did not finish.
	final *outcome
}

// outcome is the state in which a settle or the audit ended. Its report is zero if there never was one.
type outcome struct {
	end     history.Event
	ending  ending
	desired history.Entry[config]
	sight   history.Entry[sight]
	report  history.Entry[report]
}

func onTimeline(check func(*timeline, *harness.Judgement)) func(*history.History) harness.Judgement {
	return func(h *history.History) harness.Judgement {
		var j harness.Judgement
		check(newTimeline(h), &j)
		return j
	}
}

func newTimeline(h *history.History) *timeline {
	t := &timeline{
		terms:   latest(history.All[terms](h), history.Never).Value,
		configs: history.All[config](h),
		polls:   history.All[poll](h),
		reports: history.All[report](h),
		sights:  slices.DeleteFunc(history.All[sight](h), func(s history.Entry[sight]) bool { return s.Value.Blind }),
		gaps:    history.All[gap](h),
		starts:  slices.DeleteFunc(history.All[history.Start](h), func(s history.Entry[history.Start]) bool { return s.Lane != deviceRole }),
		exits:   slices.DeleteFunc(history.All[history.Exit](h), func(e history.Entry[history.Exit]) bool { return e.Lane != deviceRole }),
		faults:  h.Faults(),
	}
	t.contact = newContact(t.polls)
	if len(t.configs) == 0 || len(t.sights) == 0 {
		return t
	}
	for _, s := range history.All[settled](h) {
		// An armed fault can fire during the wait.
		if !t.faulted(s.Value.Began, s.At, func(history.Span) bool { return true }) {
			t.outcomes = append(t.outcomes, t.outcomeAt(s.Event, quiet))
		}
	}
	if audits := history.All[audited](h); len(audits) > 0 {
		t.final = new(t.outcomeAt(audits[0].Event, audits[0].Value.Ending))
		t.outcomes = append(t.outcomes, *t.final)
	}
	return t
}

func (t *timeline) outcomeAt(end history.Event, how ending) outcome {
	return outcome{end, how, latest(t.configs, end.At), latest(t.sights, end.At), latest(t.reports, end.At)}
}

// onceQuiet makes an invariant of a check of one outcome. It stops at the first that is wrong, as the rest would repeat it.
func onceQuiet(check func(*timeline, outcome, *harness.Judgement)) func(*timeline, *harness.Judgement) {
	return func(t *timeline, j *harness.Judgement) {
		for _, o := range t.outcomes {
			if check(t, o, j); len(j.Violations) > 0 {
				return
			}
		}
	}
}

// between returns the entries from one time to another, both included.
func between[T history.Record](entries []history.Entry[T], from, to time.Duration) []history.Entry[T] {
	rest := entries[sort.Search(len(entries), func(i int) bool { return entries[i].At >= from }):]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].At > to })]
}

// latest returns the last entry up to a time, or the zero entry.
func latest[T history.Record](entries []history.Entry[T], at time.Duration) history.Entry[T] {
	if earlier := between(entries, 0, at); len(earlier) > 0 {
		return earlier[len(earlier)-1]
	}
	return history.Entry[T]{}
}

// proof orders events by time, and drops those that never happened.
func proof(events ...history.Event) []history.Event {
	events = slices.DeleteFunc(events, func(e history.Event) bool { return e.Kind == "" })
	slices.SortStableFunc(events, func(a, b history.Event) int { return int(a.At - b.At) })
	return events
}

// faulted reports whether a fault that matches was in force at some time in a stretch.
func (t *timeline) faulted(from, to time.Duration, matches func(history.Span) bool) bool {
	return slices.ContainsFunc(t.faults, func(f history.Span) bool { return f.Overlaps(from, to) && matches(f) })
}

func onDevice(kinds ...interface{ Verb() string }) func(history.Span) bool {
	return func(f history.Span) bool { return f.Node == deviceRole && f.Is(kinds...) }
}

var (
	diskRefuses    = onDevice(step.FailDisk{}, step.FillDisk{}, step.HoldDisk{})
	restartsDevice = onDevice(step.Crash{}, step.Reboot{}, step.PowerCut{})
	filesDamaged   = onDevice(step.RemoveFiles{}, step.TruncateFiles{})
)
