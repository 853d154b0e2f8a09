package link

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/aftershock/aftershock/internal/linkapi"
)

func TestJitterFollowsItsSeedWithinItsBounds(t *testing.T) {
	draw := func(seed uint64) (delays []time.Duration) {
		s := &state{Conditions: linkapi.Conditions{Latency: time.Second, Jitter: 100 * time.Millisecond, Seed: seed}}
		var j jitter
		for range 1000 {
			delays = append(delays, j.delay(s))
		}
		return delays
	}
	first := draw(1)
	assert.Equal(t, first, draw(1))
	assert.NotEqual(t, first, draw(2))
	assert.InDelta(t, 0.905, slices.Min(first).Seconds(), 0.005)
	assert.InDelta(t, 1.095, slices.Max(first).Seconds(), 0.005)
}
