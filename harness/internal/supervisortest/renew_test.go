package supervisortest

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

var shipped = []engine.File{
	{Path: "/app", Mode: fs.ModeDir | 0o750},
	{Path: "/app/shipped", Data: []byte("old")},
	{Path: "/data/shipped", Data: []byte("old")},
	{Path: "/tmp/shipped", Data: []byte("old")},
}

// look is all that a program can find of what the others in this file do.
func (n *node) look() (found []any) {
	n.t.Helper()
	for _, dir := range []string{"/app", "/data", "/tmp", "/run", "/var", "/dev/shm", "/etc"} {
		files, err := n.ListFiles(n.ctx, dir)
		found = append(found, err)
		for _, f := range files {
			found = append(found, dir, f.Path, f.Mode, f.Size)
		}
	}
	processes, err := n.Processes(n.ctx)
	require.NoError(n.t, err)
	return append(found, processes, n.run("segment 7", "labels /app", "cat /dev/log", "cat /data/shipped", "cat /tmp/shipped", "env"))
}

func TestARenewedNodeIsAsANewOne(t *testing.T) {
	t.Parallel()
	n := newNode(t, []string{"/data", "/var/lib/state"}, shipped...)
	fresh := n.look()
	for range 3 {
		require.NoError(t, n.Project(n.ctx, nodeapi.Projection{Dir: "/var/secrets", Files: map[string][]byte{"key": []byte("k")}}))
		n.start("write /data/a 1", "mkdir /var/lib/state/d", "write /var/lib/state/d/a 1", "sync", "write /data/unsynced 1",
			"write /app/new 1", "share /app", "label /app mine", "write /etc/new 1", "write /tmp/shipped new", "write /run/a 1", "write /dev/shm/a 1",
			"write /dev/log 1", "spawn wait", "say done", "wait")
		require.Equal(t, "done", n.await(kind(nodeapi.EventLog)).Line)

		require.ErrorContains(t, n.Renew(n.ctx), "restart it first")
		require.NoError(t, n.Restart(n.ctx))
		require.NoError(t, n.Renew(n.ctx))
		n.boot()
		assert.Equal(t, fresh, n.look())
	}
}

func TestANodeWhoseImageWasChangedIsNotRenewed(t *testing.T) {
	t.Parallel()
	for action, complaint := range map[string]string{
		"forge /app/shipped new":      "/app/shipped was changed",
		"share /app/shipped":          "/app/shipped was changed",
		"write-sync /data/shipped no": "/data/shipped was changed",
		"remove /app/shipped":         "was removed",
		"rename /app/shipped /a":      "was removed",
		"remove /dev/stdout":          "was removed",
		"label /app/shipped mine":     "/app/shipped was changed",
	} {
		t.Run(action, func(t *testing.T) {
			t.Parallel()
			n := newNode(t, dataDisk, shipped...)
			require.Empty(t, n.run(action))
			require.NoError(t, n.Restart(n.ctx))
			assert.ErrorContains(t, n.Renew(n.ctx), complaint)
		})
	}
}

func TestEachBootCountsItsProcessesAfresh(t *testing.T) {
	t.Parallel()
	n := newNode(t, nil)
	var last int
	for range 20 {
		n.run()
		last = n.seen[len(n.seen)-1].Exit.PID
	}
	n.reset()
	n.run()
	assert.Less(t, n.seen[0].PID, last/2)
}
