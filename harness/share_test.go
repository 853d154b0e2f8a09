package harness

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/internal/runner"
)

func TestARunnerIsSharedUntilItsLastUserLeaves(t *testing.T) {
	var s sharedRunners
	use := func() *runner.Runner {
		s.join(t)
		r, err := s.runner(runner.Lite)
		require.NoError(t, err)
		require.NoError(t, s.leave(t))
		return r
	}
	first := use()
	assert.NotSame(t, first, use())
	assert.NoDirExists(t, s.out)

	s.join(nil)
	shared := use()
	assert.Same(t, shared, use())
	assert.DirExists(t, s.out)
	require.NoError(t, s.leave(nil))
	assert.NoDirExists(t, s.out)
}
