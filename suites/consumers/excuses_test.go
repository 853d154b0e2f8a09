package consumers

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

func TestAFaultExcusesOnlyWhatItCouldHaveCaused(t *testing.T) {
	holding := func() *story { return (&story{}).put("a", "k").hear(gives("k", 401), served("k", "a")) }
	// stuck ends in a settle, under the first replica, at which a has lost its key and is said to be in a conflict.
	stuck := func(s *story) *story {
		q := quiet{View: view{Consumers: []consumer{shows("a", "k", conflict)}, Answers: []answer{served("k", "a")}}, Since: s.now}
		require.NoError(t, json.Unmarshal([]byte(`{"leader": "controller-1"}`), &q))
		return s.add(laneCluster, q)
	}
	snapshot := history.Step{Verb: "snapshot-etcd"}
	again := func() *story { return holding().remove("a").hear(gives("k", 401)).put("a", "k") }
	for name, c := range map[string]struct {
		invariant string
		story     *story
		violated  bool
	}{
		"the leader is cut off":  {"no-false-conflict", stuck(holding().inject("partition", "controller-1")), false},
		"a request is held":      {"no-false-conflict", stuck(holding().inject("hold-request", "controller-2")), false},
		"the standby is cut off": {"no-false-conflict", stuck(holding().inject("partition", "controller-2")), true},
		"the gateway is cut off": {"no-false-conflict", stuck(holding().inject("partition", "gateway")), true},
		"a hold has caught nothing": {"status-matches-gateway",
			stuck(holding().fault("hold-event", "gateway", history.Injected)), true},

		"the gateway is starved": {"holder-keeps-key", holding().hear(gives("k", 0), served("k", "a")), false},
		"the gateway exits": {"holder-keeps-key", holding().hear(gives("k", 0)).
			add("gateway", history.Exit{Status: 2}).hear(served("k", "a")), true},
		"it exits while starting": {"holder-keeps-key", holding().inject("crash", "gateway").heal().
			add("gateway", history.Exit{}).hear(gives("k", 0)), false},
		"a crash missed it": {"holder-keeps-key", holding().fault("crash", "gateway", history.Injected).
			heal().hear(gives("k", 503)), true},

		"served after the snapshot": {"holder-keeps-key", (&story{}).add("", snapshot).put("a", "k").
			hear(served("k", "a")).inject("restore-etcd", "").heal().hear(gives("k", 401)), false},
		"served before the snapshot": {"holder-keeps-key", holding().add("", snapshot).
			inject("restore-etcd", "").heal().hear(gives("k", 401)), true},

		"claimed again, and lost": {"holder-keeps-key", again().hear(served("k", "a"), gives("k", 401)), true},
		"two gaps are replayed": {"holder-keeps-key", again().remove("a").put("a", "k").
			hear(served("k", "a"), gives("k", 401), served("k", "a")), false},
	} {
		t.Run(name, func(t *testing.T) {
			i := slices.IndexFunc(invariants, func(inv harness.Invariant) bool { return inv.Name == c.invariant })
			assert.Equal(t, c.violated, len(invariants[i].Check(&c.story.History).Violations) > 0)
		})
	}
}
