package consumers

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/suites/internal/judgebench"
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
	judgebench.Growth(b, invariants, rounds)
}
