package configdeferral

import (
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

// timeline is a history sorted into what the invariants ask of it.
type timeline struct {
	terms   terms
	configs []history.Entry[config]
	polls   []history.Entry[poll]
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
	first := 0
	for first < len(entries) && entries[first].At < from {
		first++
	}
	end := first
	for end < len(entries) && entries[end].At <= to {
		end++
	}
	return entries[first:end]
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

// sent returns the configs that may have reached the device by a time. It errs towards more, as a
// reply can arrive and be acted on with no acknowledgement to show for it.
func (t *timeline) sent(at time.Duration) []config {
	unrecorded := latest(t.gaps, at).Value.Generation
	served := map[int64]bool{}
	for _, p := range between(t.polls, 0, at) {
		served[p.Value.Generation] = true
	}
	var sent []config
	for _, c := range t.configs {
		if c.Value.Generation <= unrecorded || served[c.Value.Generation] {
			sent = append(sent, c.Value)
		}
	}
	return sent
}

// confirmed returns the newest config that surely had reached the device by a time, since a poll
// carried its hash. It is the zero entry if there is none.
func (t *timeline) confirmed(at time.Duration) history.Entry[config] {
	polls := between(t.polls, 0, at)
	for _, c := range slices.Backward(t.configs) {
		if slices.ContainsFunc(polls, func(p history.Entry[poll]) bool { return p.Value.Hash == c.Value.Hash }) {
			return c
		}
	}
	return history.Entry[config]{}
}

// answered counts the polls for a generation that both arrived and were acknowledged in a stretch of time.
func (t *timeline) answered(generation int64, from, to time.Duration) int {
	count := 0
	open := map[string]bool{}
	for _, p := range between(t.polls, from, to) {
		if open[p.Value.Ack] {
			delete(open, p.Value.Ack)
			count++
		}
		open[p.Value.Receipt] = p.Value.Generation == generation
	}
	return count
}

// faulted reports whether a fault that matches was in force at some time in a stretch.
func (t *timeline) faulted(from, to time.Duration, matches func(history.Span) bool) bool {
	return slices.ContainsFunc(t.faults, func(f history.Span) bool { return f.Overlaps(from, to) && matches(f) })
}

func onDevice(verbs ...string) func(history.Span) bool {
	return func(f history.Span) bool { return f.Node == deviceRole && slices.Contains(verbs, f.Verb) }
}

var (
	diskRefuses  = onDevice("fail-disk", "fill-disk", "hold-disk")
	filesDamaged = onDevice("remove-files", "truncate-files")
)
