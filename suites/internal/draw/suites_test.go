package draw_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/suites/cache"
	"github.com/aftershock/aftershock/suites/configdeferral"
	"github.com/aftershock/aftershock/suites/consumers"
)

func TestEachSuiteDrawsValidScenariosWithEveryFaultThatFitsIt(t *testing.T) {
	everywhere := []string{
		"partition", "latency", "bandwidth", "reset", "hold-request", "fail-request", "drop-reply",
		"crash", "reboot", "power-cut", "pause", "armed crash", "armed reboot", "armed power-cut",
	}
	disk := []string{"hold-disk", "fail-disk", "fill-disk", "remove-files", "truncate-files"}
	cluster := []string{"hold-event", "end-watch", "stop-apiserver", "compact-etcd"}
	for suite, want := range map[*harness.Suite][]string{
		cache.Suite():          slices.Concat(everywhere, disk, cluster, []string{"create", "update", "delete", "get", "list", "patch", "watch"}),
		configdeferral.Suite(): slices.Concat(everywhere, disk, []string{"age-files", "deploy-app", "upgrade-app", "delete-app", "update-os"}),
		consumers.Suite():      slices.Concat(everywhere, cluster, []string{"armed pause", "put-consumer", "delete-consumer"}),
	} {
		t.Run(suite.Name, func(t *testing.T) {
			seen := map[string]int{}
			for seed := range uint64(500) {
				steps := suite.Generate(rand.New(rand.NewPCG(seed, 0)))
				require.Equal(t, steps, suite.Generate(rand.New(rand.NewPCG(seed, 0))), "seed %d", seed)
				require.GreaterOrEqual(t, len(steps), 15, "seed %d", seed)
				for _, s := range steps {
					seen[kindOf(s)]++
					if checked, ok := s.(interface{ Validate() error }); ok {
						require.NoError(t, checked.Validate(), "seed %d", seed)
					}
				}
			}
			for _, kind := range want {
				assert.Positive(t, seen[kind], "no scenario has %s", kind)
			}
			assert.Zero(t, seen["restore-etcd"])
		})
	}
}

func kindOf(s harness.Step) string {
	var at *step.Trigger
	switch s := s.(type) {
	case step.Crash:
		at = s.At
	case step.Reboot:
		at = s.At
	case step.PowerCut:
		at = s.At
	case step.Pause:
		at = s.At
	}
	if at != nil {
		return "armed " + s.Verb()
	}
	return s.Verb()
}
