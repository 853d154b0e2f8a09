package timeline

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/history"
)

func TestPeriodsAnswerAsAScanWould(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	stretch := func() (from, to time.Duration) {
		from = time.Duration(r.IntN(30))
		return from, from + time.Duration(r.IntN(8))
	}
	for range 500 {
		spans := make([]history.Span, r.IntN(5))
		for i := range spans {
			spans[i].From, spans[i].To = stretch()
		}
		periods := Of(spans, func(history.Span) bool { return true })
		a, b := stretch()
		overlaps := slices.ContainsFunc(spans, func(s history.Span) bool { return s.Overlaps(a, b) })
		covers := slices.ContainsFunc(spans, func(s history.Span) bool { return s.From <= a && b <= s.To })
		require.Equal(t, []bool{overlaps, covers}, []bool{periods.Overlap(a, b), periods.Cover(a, b)}, "%v", spans)
	}
}

func TestBothEndsAreIncluded(t *testing.T) {
	var h history.History
	for _, at := range []time.Duration{1, 2, 2, 3} {
		h.Add(at, "", history.Start{})
	}
	starts := history.All[history.Start](&h)
	require.Len(t, UpTo(starts, 2), 3)
	require.Len(t, From(starts, 2), 3)
	_, ok := Last(starts, 0)
	require.False(t, ok)
}
