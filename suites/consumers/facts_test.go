package consumers

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/history"
)

// BenchmarkInvariants judges a scenario of ten times the length. In each round one consumer is given a new key while
// two others are in conflict, and the gateway is restarted.
func BenchmarkInvariants(b *testing.B) {
	rounds := func(n int) *history.History {
		s := new(story).put("holder", "shared").put("rival", "shared")
		for i := range n {
			word := fmt.Sprint("word", i)
			s.put("busy", word).hear(served(word, "busy")).add(roleGateway, history.Log("loaded a consumer"))
			s.inject("crash", roleGateway).hear(gives(word, http.StatusServiceUnavailable)).heal()
			s.audit(
				[]consumer{
					shows("busy", word, accepted), shows("holder", "shared", accepted), shows("rival", "shared", conflict),
				},
				served(word, "busy"), served("shared", "holder"),
			)
		}
		return &s.History
	}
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
