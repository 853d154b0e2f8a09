package supervisortest

import (
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

func TestWhatSurvives(t *testing.T) {
	t.Parallel()
	n := newNode(t, dataDisk)
	// careless saves "old" properly, and is held as it replaces it with no sync.
	careless := func() {
		n.addRule(hold(nodeapi.HoldAfter, nodeapi.OpRename, "state"))
		n.start("write state old", "fsync state", "fsync .", "write temp 0123456789", "rename temp state", "say finished")
		n.await(kind(nodeapi.EventHeld))
	}
	cut := func(keep nodeapi.Keep) (lost []string) {
		careless()
		result, err := n.PowerCut(n.ctx, keep, 1)
		require.NoError(t, err)
		assert.True(t, result.Exit.Requested)
		assert.Empty(t, n.output())
		_, err = n.Start(n.ctx, puppet())
		require.ErrorIs(t, err, nodeapi.ErrPowerOff)
		n.reset()
		for _, loss := range result.Lost {
			lost = append(lost, loss.String())
		}
		return lost
	}

	careless()
	n.reset()
	assert.Equal(t, files{"state": "old"}, n.contents("/data"), "after a bare kill")

	assert.Equal(t, []string{"create temp", "rename temp to state", "write state (10 bytes)"}, cut(nodeapi.KeepNothing))
	assert.Equal(t, files{"state": "old"}, n.contents("/data"))

	assert.Equal(t, []string{"write state (10 bytes)"}, cut(nodeapi.KeepNames))
	assert.Equal(t, files{"state": ""}, n.contents("/data"))

	cut(nodeapi.KeepTorn)
	torn := n.contents("/data")["state"]
	assert.True(t, torn != "" && strings.HasPrefix("012345678", torn), "torn to %q", torn)

	careless()
	_, err := n.Shutdown(n.ctx, 0)
	require.NoError(t, err)
	n.reset()
	assert.Equal(t, files{"state": "0123456789"}, n.contents("/data"), "after a shutdown")
}

func TestPOSIXForAUserWhoIsNotRoot(t *testing.T) {
	t.Parallel()
	n := newNode(t, dataDisk,
		engine.File{Path: "/data", Mode: fs.ModeDir | 0o700, UID: 70, GID: 71},
		engine.File{Path: "/data/roots", Data: []byte("given")})
	command := puppet("posix")
	command.User = "70:71"
	n.startCommand(command)
	assert.Equal(t, []string{
		`mmap sees "ab\x00\x00"`,
		"second flock: resource temporarily unavailable",
		"links: 2",
		`"still-here"`,
		"large file intact: true",
		"entries: 300 directory not empty",
		"open roots: permission denied",
	}, n.output())
	assert.NotContains(t, n.run("descriptors"), "/dev/fuse")

	n.reset()
	assert.Equal(t, files{"first": "shared", "second": "shared", "mapped": "abcd", "roots": "given"}, n.contents("/data"))
	list, err := n.ListFiles(n.ctx, "/data")
	require.NoError(t, err)
	require.Len(t, list, 7)
	assert.Equal(t, nodeapi.File{Path: "first", Mode: 0o640, Size: 6, ModTime: time.Unix(1e9, 5).UTC(), UID: 70, GID: 71}, list[0])
	assert.Equal(t, []string{`"linked"`}, n.run("write first linked", "cat pointer", "symlink /data/pointer /outside"))

	n.addRule(nodeapi.Rule{ID: "all", Action: nodeapi.Fail, Ops: nodeapi.Ops()})
	data, err := n.ReadFile(n.ctx, "/outside")
	require.NoError(t, err)
	assert.Equal(t, "linked", string(data))
}

func TestDiskOverADirectoryOfTheImage(t *testing.T) {
	t.Parallel()
	n := newNodeFrom(t, "etcd", []string{"/usr"})
	assert.Empty(t, n.run("rename /usr/local /usr/moved", "fsync /usr"))
	n.reset()
	_, err := n.ListFiles(n.ctx, "/usr/local")
	require.ErrorIs(t, err, fs.ErrNotExist)
	n.startCommand(nodeapi.Command{Argv: []string{"./etcd", "--version"}, Dir: "/usr/moved/bin"})
	assert.Contains(t, n.output()[0], "etcd Version")
}
