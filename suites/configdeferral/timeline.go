package configdeferral

import (
	"slices"
	"sort"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/suites/internal/faults"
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
	// faults are the times at which they bit.
	faults     []history.Span
	requests   []history.Entry[history.Request]
	rehearsals []history.Entry[rehearsal]
	// outcomes are those of each settle that no fault disturbed, and then the audit's if the device had finished.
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

func index(h *history.History) *timeline {
	t := &timeline{
		terms:    latest(history.All[terms](h), history.Never).Value,
		configs:  history.All[config](h),
		polls:    history.All[poll](h),
		reports:  history.All[report](h),
		sights:   slices.DeleteFunc(history.All[sight](h), func(s history.Entry[sight]) bool { return s.Value.Blind }),
		gaps:     history.All[gap](h),
		starts:   ofDevice[history.Start](h),
		exits:    ofDevice[history.Exit](h),
		faults:   faults.Bites(h),
		requests: history.All[history.Request](h),
	}
	t.contact = newContact(t.polls)
	return t
}

func ofDevice[T history.Record](h *history.History) []history.Entry[T] {
	return slices.DeleteFunc(history.All[T](h), func(e history.Entry[T]) bool { return e.Lane != deviceRole })
}

// newTimeline stops where the audit's wait ended. Of what the audit then does to the device it keeps only the findings.
func newTimeline(h *history.History) *timeline {
	t, end := index(h), latest(history.All[audited](h), history.Never)
	if end.Kind != "" {
		t.configs, t.reports = between(t.configs, 0, end.At), between(t.reports, 0, end.At)
		t.sights, t.starts = between(t.sights, 0, end.At), between(t.starts, 0, end.At)
		t.faults = slices.DeleteFunc(t.faults, func(f history.Span) bool { return f.From > end.At })
	}
	t.rehearsals = history.All[rehearsal](h)
	if len(t.configs) == 0 || len(t.sights) == 0 {
		return t
	}
	for _, s := range history.All[settled](h) {
		// An armed fault can fire during the wait.
		if !t.faulted(s.Value.Began, s.At, func(f history.Span) bool { return !skewsClock(f) }) {
			t.outcomes = append(t.outcomes, t.outcomeAt(s.Event, quiet))
		}
	}
	// A device may rightly refuse to go on without its files.
	if end.Kind == "" || end.Value.Ending == silent && t.faulted(0, end.At, t.damagesState) {
		return t
	}
	if t.final = new(t.outcomeAt(end.Event, end.Value.Ending)); t.final.ending != updating {
		t.outcomes = append(t.outcomes, *t.final)
	}
	return t
}

// leftAlone returns when the last edit or fault before an outcome was.
func (t *timeline) leftAlone(f outcome) time.Duration {
	last := f.desired.At
	for _, bite := range t.faults {
		last = max(last, min(bite.To, f.end.At))
	}
	return last
}

func (t *timeline) outcomeAt(end history.Event, how ending) outcome {
	return outcome{end, how, latest(t.configs, end.At), latest(t.sights, end.At), latest(t.reports, end.At)}
}

// onceQuiet makes an invariant of a check of one outcome. A later outcome adds only violations of a new kind, as it
// would repeat the others.
func onceQuiet(check func(*timeline, outcome, *harness.Judgement)) func(*timeline, *harness.Judgement) {
	return func(t *timeline, j *harness.Judgement) {
		for _, o := range t.outcomes {
			earlier := len(j.Violations)
			check(t, o, j)
			fresh := slices.DeleteFunc(j.Violations[earlier:], func(v harness.Violation) bool {
				return slices.ContainsFunc(j.Violations[:earlier], func(e harness.Violation) bool {
					return e.Signature == v.Signature
				})
			})
			j.Violations = j.Violations[:earlier+len(fresh)]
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

// faulted reports whether a fault that matches bit at some time in a stretch.
func (t *timeline) faulted(from, to time.Duration, matches func(history.Span) bool) bool {
	return slices.ContainsFunc(t.faults, func(f history.Span) bool { return f.Overlaps(from, to) && matches(f) })
}

func onDevice(effects step.Effect) func(history.Span) bool {
	return func(f history.Span) bool { return f.Node == deviceRole && harness.Has(f, effects) }
}

var (
	diskRefuses    = onDevice(step.FailsDisk | step.FillsDisk | step.HoldsDisk)
	rebootsDevice  = onDevice(step.Boots)
	restartsDevice = onDevice(step.Restarts)
)
