package configdeferral

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAwaitVolumeRefusesANameThatIsAlwaysAbsent(t *testing.T) {
	require.NoError(t, AwaitVolume{Name: "db.1"}.Validate())
	for _, name := range []string{"", "db", "db.0", "../db.1"} {
		require.ErrorContains(t, AwaitVolume{Name: name}.Validate(), "write APP.N", name)
	}
}
