package rundir

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/history"
)

func TestANameNeverLeadsOutside(t *testing.T) {
	out, now := t.TempDir(), time.Now()
	seen := map[string]bool{}
	for _, name := range []string{"../../etc", "..", "/", "$(reboot)", "..", strings.Repeat("é/", 500)} {
		dir, err := Create(out, name, now)
		require.NoError(t, err)
		assert.Equal(t, out, filepath.Dir(dir))
		assert.False(t, seen[dir], "%s was given twice", dir)
		seen[dir] = true
	}
}

func TestAHistoryCutAnywhereStillOpens(t *testing.T) {
	dir := t.TempDir()
	r, err := NewRecorder(dir, func(err error) { t.Error(err) })
	require.NoError(t, err)
	r.Record("../node", history.Log("one"))
	r.Record("run", history.End{})
	require.NoError(t, r.Close())
	assert.FileExists(t, filepath.Join(dir, LogsDir, "node.log"))

	whole, err := ReadHistory(dir)
	require.NoError(t, err)
	assert.Equal(t, r.History().Events, whole.Events)

	data, err := os.ReadFile(filepath.Join(dir, HistoryFile))
	require.NoError(t, err)
	for cut := range len(data) - 1 {
		h, err := decodeHistory("h", strings.NewReader(string(data[:cut])))
		require.NoError(t, err, "cut at %d", cut)
		assert.Empty(t, history.All[history.End](h), "cut at %d", cut)
	}
}

func TestADamagedHistoryNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"{\"version\":2}\n": "h:1:1: this is format version 2",
		"hello\n":           "h:1:1: this is not the first line",
		"{\"version\":1}\n{\"at\":1}\nnonsense\n":     "h:3:1: invalid character",
		"{\"version\":1}\n{\"at\":2}\n{\"at\":1}\n{}": "h:3:1: time goes backwards",
	} {
		_, err := decodeHistory("h", strings.NewReader(text))
		assert.ErrorContains(t, err, want)
	}
}
