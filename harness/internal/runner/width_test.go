package runner

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/harness/suite"
)

func TestWidthFollowsTheEnginesCores(t *testing.T) {
	for _, c := range []struct{ cores, asked, want int }{{1, 0, 3}, {2, 0, 6}, {64, 0, 8}, {1, 20, 20}} {
		r := New(Options{Parallel: c.asked})
		r.engine = &engine.Engine{Cores: c.cores}
		assert.Equal(t, c.want, r.Width(&suite.Suite{}), c)
	}
}
