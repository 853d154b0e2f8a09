package defect

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSet(t *testing.T) {
	var s Set
	require.NoError(t, s.Set(""))
	require.Empty(t, s)
	require.NoError(t, s.Set("no-fsync,partial-replace"))
	require.True(t, s.On(PartialReplace))
	require.False(t, s.On(DryRunCached))
	require.ErrorContains(t, s.Set("no-sync"), `unknown defect "no-sync"`)
}
