// Package judgebench measures how the time that invariants take grows with a scenario's length.
package judgebench

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

// Growth judges histories of 500 and 5,000 rounds, which must hold, and reports both times and their ratio.
func Growth[N int | uint64](b *testing.B, invariants []harness.Invariant, rounds func(N) *history.History) {
	b.Helper()
	judge := func(h *history.History) time.Duration {
		began := time.Now()
		for _, invariant := range invariants {
			require.Empty(b, invariant.Check(h).Violations)
		}
		return time.Since(began)
	}
	small, large := rounds(500), rounds(5000)
	var short, long time.Duration
	for b.Loop() {
		short, long = short+judge(small), long+judge(large)
	}
	b.ReportMetric(long.Seconds()/float64(b.N), "s/5000-rounds")
	b.ReportMetric(short.Seconds()/float64(b.N), "s/500-rounds")
	b.ReportMetric(float64(long)/float64(short), "ratio")
}
