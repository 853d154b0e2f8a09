// Package timeline answers questions about a run in logarithmic time, so that judging one takes n log n.
package timeline

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/aftershock/aftershock/harness/history"
)

// UpTo returns those of some entries, which are in order, that had happened by a time.
func UpTo[T history.Record](entries []history.Entry[T], at time.Duration) []history.Entry[T] {
	return entries[:sort.Search(len(entries), func(i int) bool { return entries[i].At > at })]
}

// From returns those that happened at or after a time.
func From[T history.Record](entries []history.Entry[T], at time.Duration) []history.Entry[T] {
	return entries[len(UpTo(entries, at-1)):]
}

// Last returns the last of them that had happened by a time, or the zero entry.
func Last[T history.Record](entries []history.Entry[T], at time.Duration) (last history.Entry[T], ok bool) {
	if past := UpTo(entries, at); len(past) > 0 {
		return past[len(past)-1], true
	}
	return last, false
}

// A Period is a stretch of time, with both its ends.
type Period struct{ From, To time.Duration }

// Periods must be indexed after the last is added, and before any question.
type Periods []Period

// Of returns the indexed periods of some of the faults.
func Of(faults []history.Span, keep func(history.Span) bool) (all Periods) {
	for _, s := range faults {
		if s.From != history.Never && keep(s) {
			all = append(all, Period{s.From, s.To})
		}
	}
	all.Index()
	return all
}

// Index sorts them by their starts, and makes each end the latest so far.
func (ps Periods) Index() {
	slices.SortFunc(ps, func(a, b Period) int { return cmp.Compare(a.From, b.From) })
	for i := 1; i < len(ps); i++ {
		ps[i].To = max(ps[i].To, ps[i-1].To)
	}
}

// Overlap reports whether one of them includes some time from a to b.
func (ps Periods) Overlap(a, b time.Duration) bool {
	begun := sort.Search(len(ps), func(i int) bool { return ps[i].From > b })
	return begun > 0 && a <= ps[begun-1].To
}

// Cover reports whether one of them lasts all the way from a to b.
func (ps Periods) Cover(a, b time.Duration) bool { return ps.Overlap(b, a) }
