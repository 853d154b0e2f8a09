package triage

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestListedFixturesAreFoundAfterAMoveAndAKill(t *testing.T) {
	old, moved := filepath.Join(t.TempDir(), "old"), filepath.Join(t.TempDir(), "moved")
	in := func(out string) Fixture {
		return Fixture{Suite: "s", Signature: "a/b", Path: filepath.Join(out, "findings", "a-b.yaml"), Dir: filepath.Join(out, "run")}
	}
	require.NoError(t, os.MkdirAll(filepath.Join(old, "findings"), 0o755))
	require.NoError(t, in(old).List())
	require.NoError(t, in(old).List())
	require.NoError(t, os.Rename(old, moved))
	list := filepath.Join(moved, "findings", FixtureList)
	info, err := os.Stat(list)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(list, info.Size()-9))

	read, err := ReadFixtures(filepath.Dir(list))
	require.NoError(t, err)
	assert.Equal(t, []Fixture{in(moved)}, read)

	require.NoError(t, os.WriteFile(list, []byte("my notes\n"), 0o644))
	assert.ErrorContains(t, in(moved).List(), FixtureList)
}
