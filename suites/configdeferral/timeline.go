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
	// final is nil unless the audit finished.
	final *outcome
}

// outcome is the state in which the audit ended. Its report is zero if there never was one.
type outcome struct {
	audit   history.Entry[audited]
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
	if audits := history.All[audited](h); len(audits) > 0 && len(t.configs) > 0 && len(t.sights) > 0 {
		at := audits[0].At
		t.final = &outcome{audits[0], latest(t.configs, at), latest(t.sights, at), latest(t.reports, at)}
	}
	return t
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
