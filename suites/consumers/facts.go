package consumers

import (
	"net/http"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/suites/internal/timeline"
)

// facts is a history, arranged for the invariants. Each list is in order of time.
type facts struct {
	// edits are those that took effect. The two maps after it have them by consumer.
	edits               []history.Entry[edit]
	editsOf, deletions  map[ref][]history.Entry[edit]
	statesOf, conflicts map[ref][]history.Entry[consumer]
	answersTo           map[credential][]history.Entry[answer]
	repeats             map[answer][]history.Entry[answer]
	// decisions are the answers that said yes or no.
	decisions []history.Entry[answer]
	// reported has the summaries of the flaws that an invariant has reported.
	reported map[string]bool
}

func newFacts(h *history.History) *facts {
	edits := where(history.All[edit](h), func(e edit) bool { return !e.Failed })
	states, answers := history.All[consumer](h), history.All[answer](h)
	edited, shown := func(e edit) ref { return e.Consumer }, func(c consumer) ref { return c.Ref }
	return &facts{
		edits:     edits,
		editsOf:   group(edits, edited),
		deletions: group(where(edits, func(e edit) bool { return e.Delete }), edited),
		statesOf:  group(states, shown),
		conflicts: group(where(states, func(c consumer) bool { return c.Verdict == conflict }), shown),
		answersTo: group(answers, func(a answer) credential { return a.Credential }),
		repeats:   group(answers, func(a answer) answer { return a }),
		decisions: where(answers, func(a answer) bool {
			return a.Status == http.StatusOK || a.Status == http.StatusUnauthorized
		}),
		reported: map[string]bool{},
	}
}

// hadVerdict reports whether a consumer's generation showed a verdict between its last edit and a time.
func (known *facts) hadVerdict(c consumer, until time.Duration) bool {
	edited, _ := timeline.Last(known.editsOf[c.Ref], until)
	return len(lastEvent(timeline.From(known.statesOf[c.Ref], edited.At), until, func(was consumer) bool {
		return was.Verdict != "" && was.Generation == c.Generation
	})) > 0
}

func where[T history.Record](entries []history.Entry[T], keep func(T) bool) []history.Entry[T] {
	return slices.DeleteFunc(slices.Clone(entries), func(e history.Entry[T]) bool { return !keep(e.Value) })
}

func group[K comparable, T history.Record](entries []history.Entry[T], key func(T) K) map[K][]history.Entry[T] {
	groups := map[K][]history.Entry[T]{}
	for _, e := range entries {
		groups[key(e.Value)] = append(groups[key(e.Value)], e)
	}
	return groups
}

// lastEvent returns the last of some entries up to a time that matches, if there is one.
func lastEvent[T history.Record](entries []history.Entry[T], until time.Duration, match func(T) bool) []history.Event {
	for _, e := range slices.Backward(timeline.UpTo(entries, until)) {
		if match == nil || match(e.Value) {
			return []history.Event{e.Event}
		}
	}
	return nil
}

// latest is lastEvent for a driver, which has a history and one question.
func latest[T history.Record](h *history.History, until time.Duration, match func(T) bool) []history.Event {
	return lastEvent(history.All[T](h), until, match)
}
