// Package dockertest connects tests to the engine.
package dockertest

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/harness/internal/image"
)

// Connect returns an engine that is swept when the test ends, and its images. It skips the test under -short.
func Connect(t testing.TB) (*engine.Engine, *image.Store) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs Docker")
	}
	e, err := engine.Connect(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, e.Close(context.Background())) })
	store, err := image.NewStore(e, t.Output())
	require.NoError(t, err)
	return e, store
}

// AssertNothingLeft fails the test if the engine still has anything of e's. It may be called in a clean-up.
func AssertNothingLeft(t testing.TB, e *engine.Engine) {
	t.Helper()
	owned, err := e.Owned(context.Background())
	require.NoError(t, err)
	assert.Empty(t, owned)
}
