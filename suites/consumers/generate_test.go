package consumers

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGeneratedScenariosAreRepeatableValidAndVaried(t *testing.T) {
	verbs := map[string]bool{}
	for seed := range uint64(300) {
		steps := generate(rand.New(rand.NewPCG(seed, 0)))
		require.Equal(t, steps, generate(rand.New(rand.NewPCG(seed, 0))))
		require.GreaterOrEqual(t, len(steps), 15)
		for _, s := range steps {
			verbs[s.Verb()] = true
			if checked, ok := s.(interface{ Validate() error }); ok {
				require.NoError(t, checked.Validate(), "seed %d", seed)
			}
		}
	}
	for _, verb := range []string{
		"put-consumer", "delete-consumer", "settle", "partition", "latency", "bandwidth", "reset", "crash", "reboot", "power-cut", "pause",
		"hold-request", "fail-request", "drop-reply", "hold-event", "end-watch", "stop-apiserver", "compact-etcd",
	} {
		assert.True(t, verbs[verb], "no scenario has %s", verb)
	}
	assert.False(t, verbs["restore-etcd"])
}
