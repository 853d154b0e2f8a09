package supervisortest

import (
	"flag"
	"fmt"
	"testing"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/internal/nodeapi"
)

var seeds = flag.Int("seeds", 20, "how many runs of 150 calls to compare with the host's file system")

func TestRandomCallsGiveWhatTheHostsFileSystemGives(t *testing.T) {
	t.Parallel()
	for _, user := range []string{"0:0", "70:71"} {
		t.Run(user, func(t *testing.T) {
			t.Parallel()
			n := newNodeWith(t, "supervisor", dataDisk, func(h *container.HostConfig) {
				h.Mounts = []mount.Mount{{Type: mount.TypeVolume, Target: "/host"}}
			})
			require.Empty(t, n.run("share /host"))
			command := puppet(fmt.Sprintf("compare /host %d", *seeds))
			command.User = user
			n.startCommand(command)
			require.Equal(t, []string{"never succeeded: []"}, n.output())

			// All that it did must also come back from the backing directory.
			before := n.run("tree", "sync")
			n.cut(nodeapi.KeepNothing)
			assert.Equal(t, before, n.run("tree"))
		})
	}
}

func TestAFullDiskRefusesWhatAFullTmpfsRefuses(t *testing.T) {
	t.Parallel()
	n := newNodeWith(t, "supervisor", dataDisk, func(h *container.HostConfig) {
		h.Tmpfs = map[string]string{"/small": "size=512k"}
	})
	n.start("when-full /data")
	n.await(line("prepared"))
	require.NoError(t, n.Fill(n.ctx, ""))
	ours := n.output()
	assert.Len(t, ours, 6)
	assert.Equal(t, n.run("when-full /small"), ours)
}

func TestAnUnnamedFileIsStoredByItsLink(t *testing.T) {
	t.Parallel()
	n := newNode(t, dataDisk)
	assert.Empty(t, n.run("write-unnamed kept 1", "fsync .", "write-unnamed lost 2"))
	n.cut(nodeapi.KeepNothing)
	assert.Equal(t, files{"kept": "1"}, n.contents("/data"))
}

func TestASecondTryOfAFailedFsyncStoresNothing(t *testing.T) {
	t.Parallel()
	n := newNode(t, dataDisk)
	n.run("write-sync retried old", "write-sync restarted old")
	n.addRule(nodeapi.Rule{ID: "fail", Action: nodeapi.Fail, Ops: []nodeapi.Op{nodeapi.OpFsync}, Times: 2})
	assert.Len(t, n.run("write restarted new", "fsync restarted"), 1)
	assert.Equal(t, []string{"sync retried: input/output error", `"new"`},
		n.run("write retried new", "fsync retried", "fsync retried", "cat retried", "fsync restarted"))
	n.cut(nodeapi.KeepNothing)
	assert.Equal(t, files{"retried": "\x00\x00\x00", "restarted": "new"}, n.contents("/data"))
}
