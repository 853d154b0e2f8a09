//go:build linux

package disk_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARestoreBringsBackWhatWasSynced(t *testing.T) {
	s := play(t, "mkdir d; write d/f old; ln d/f twin; write gone x; write same y; sync; write unsynced z")
	snapshot, err := s.Snapshot()
	require.NoError(t, err)
	for step := range strings.SplitSeq("overwrite d/f new; rm gone; mkdir e; write e/g x; sync", ";") {
		require.NoError(t, s.do(step))
	}

	changed, err := s.Restore(snapshot)
	require.NoError(t, err)
	assert.Equal(t, []string{"d/f", "e", "e/g", "gone", "twin", "unsynced"}, changed)
	assert.Equal(t, "d/ d/f=old gone=x same=y twin=old", s.stored())
	require.NoError(t, os.WriteFile(filepath.Join(s.dir, "twin"), []byte("one"), 0))
	assert.Equal(t, "d/ d/f=one gone=x same=y twin=one", s.stored())
	assert.ErrorIs(t, s.SyncAll(), syscall.EIO)
}
