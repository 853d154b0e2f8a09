package supervisortest

import (
	"testing"

	"github.com/moby/moby/api/types/container"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/internal/nodeapi"
)

func TestSyncAndSyncfsStoreEverything(t *testing.T) {
	t.Parallel()
	n := newNode(t, []string{"/data", "/other"})
	for _, call := range []string{"sync", "syncfs .", "child sync"} {
		command := puppet("write a "+call[:4], "rename a b", "write /other/c xxxx", "map /other/c", "store "+call[:4],
			call, "write b late", "say done", "wait")
		command.User = "70:71"
		n.startCommand(command)
		n.await(line("done"))
		assert.Empty(t, n.cut(nodeapi.KeepNothing).Spared)
		assert.Equal(t, files{"b": call[:4]}, n.contents("/data"), call)
		assert.Equal(t, files{"c": call[:4]}, n.contents("/other"), call)
		_, err := n.Tamper(n.ctx, nodeapi.Tamper{Action: nodeapi.Remove, Path: "*"})
		require.NoError(t, err)
	}
}

func TestRulesSeeSyncAsAnFsync(t *testing.T) {
	t.Parallel()
	n := newNode(t, dataDisk)
	n.addRule(nodeapi.Rule{ID: "fail", Action: nodeapi.Fail, Ops: []nodeapi.Op{nodeapi.OpFsync}})
	assert.Equal(t, []string{"input/output error"}, n.run("write a 1", "sync", "write b 2", "syncfs ."))
	assert.Equal(t, 1, n.release("fail").Fired, "sync could not have been told")

	n.addRule(hold(nodeapi.HoldBefore, nodeapi.OpFsync, "b"))
	n.start("sync", "say finished")
	assert.Equal(t, "fsync .", n.await(kind(nodeapi.EventHeld)).Operation.String())
	_, err := n.Pause(n.ctx)
	require.NoError(t, err)
	_, err = n.Kill(n.ctx)
	require.NoError(t, err)
	assert.Empty(t, n.output())
	n.release("hold")
	n.cut(nodeapi.KeepNothing)
	assert.Equal(t, files{"a": "1"}, n.contents("/data"))
}

func TestAnEngineThatHidesSyncLosesNothing(t *testing.T) {
	t.Parallel()
	n := newNodeWith(t, "supervisor", dataDisk, func(h *container.HostConfig) {
		h.SecurityOpt = append(h.SecurityOpt,
			`seccomp={"defaultAction":"SCMP_ACT_ALLOW","syscalls":[{"names":["seccomp"],"action":"SCMP_ACT_ERRNO"}]}`)
	})
	n.run("write a 1", "fsync a", "fsync .")
	assert.Empty(t, n.cut(nodeapi.KeepNothing).Spared, "nothing was in doubt")
	n.run("write a 2", "syncfs .")
	cut := n.cut(nodeapi.KeepNothing)
	assert.Contains(t, cut.Spared, "seccomp")
	assert.Empty(t, cut.Lost)
	assert.Equal(t, files{"a": "2"}, n.contents("/data"))
}
