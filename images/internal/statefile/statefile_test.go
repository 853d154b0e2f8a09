package statefile

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFailedSaveKeepsTheOldValue(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state", "n.json")
	require.NoError(t, Save(path, 1))
	require.NoError(t, os.Mkdir(path+".tmp", 0o700))
	require.Error(t, Save(path, 2))

	got, err := Load[int](path)
	require.NoError(t, err)
	assert.Equal(t, 1, got)
}

func TestLoadTellsMissingFromDamaged(t *testing.T) {
	path := filepath.Join(t.TempDir(), "n.json")
	_, err := Load[int](path)
	require.ErrorIs(t, err, fs.ErrNotExist)

	for _, content := range []string{"", `{"version":1,"val`, `{"version":2,"value":1}`} {
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		_, err = Load[int](path)
		assert.ErrorIs(t, err, ErrDamaged, content)
	}
}
