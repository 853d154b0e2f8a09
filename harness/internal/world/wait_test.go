package world

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/suite"
)

func TestAWaitThatRunsOutShowsWhatItLastSaw(t *testing.T) {
	seen := "two of three"
	err := await(t.Context(), "a quorum", 0, pollInterval, func(context.Context) (string, bool) { return seen, false })
	require.ErrorIs(t, err, suite.ErrUnmet)
	require.EqualError(t, err, "waited in vain 0s for a quorum; last seen: two of three")
}

func TestAWaitThatIsCancelledGivesTheCause(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(io.EOF)
	err := await(ctx, "anything", time.Hour, pollInterval, func(context.Context) (string, bool) { return "", false })
	require.Equal(t, io.EOF, err)
}

func TestALimitOnlyShortensWaits(t *testing.T) {
	var limit waitLimit
	assert.Equal(t, time.Hour, limit.bound(time.Hour))
	limit.Store(int64(time.Minute))
	assert.Equal(t, time.Minute, limit.bound(time.Hour))
	assert.Equal(t, time.Second, limit.bound(time.Second))
}
