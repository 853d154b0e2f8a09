package supervisortest

import (
	"io/fs"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/internal/nodeapi"
)

var dataDisk = []string{"/data"}

type files = map[string]string

func hold(action nodeapi.Action, op nodeapi.Op, path nodeapi.Glob) nodeapi.Rule {
	return nodeapi.Rule{ID: "hold", Action: action, Ops: []nodeapi.Op{op}, Path: path}
}

func TestHoldAndRelease(t *testing.T) {
	t.Parallel()
	n := newNode(t, dataDisk)
	n.addRule(hold(nodeapi.HoldBefore, nodeapi.OpRename, "**/new"))
	n.start("mkdir d", "write old text", "tick", "rename old d/new", "say renamed", "wait")
	held := n.await(kind(nodeapi.EventHeld))
	assert.Equal(t, &nodeapi.Operation{Op: nodeapi.OpRename, Disk: "/data", Path: "old", To: "d/new"}, held.Operation)

	// The signals of a pause interrupt the call, which must not end the hold.
	_, err := n.Pause(n.ctx)
	require.NoError(t, err)
	_, err = n.Resume(n.ctx)
	require.NoError(t, err)
	info, err := n.Info(n.ctx)
	require.NoError(t, err)
	n.await(func(e nodeapi.Event) bool { return e.Seq > info.LastEvent+10 })
	assert.Equal(t, files{"old": "text"}, n.contents("/data"))

	assert.Equal(t, nodeapi.RuleStatus{Matched: 1, Fired: 1, Holding: 1}, n.release("hold"))
	n.await(line("renamed"))
	assert.Equal(t, files{"d/new": "text"}, n.contents("/data"))
	_, err = n.Release(n.ctx, "hold")
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func TestKillDuringAHold(t *testing.T) {
	t.Parallel()
	n := newNode(t, dataDisk)
	for _, c := range []struct {
		action nodeapi.Action
		op     nodeapi.Op
		want   files
	}{
		{nodeapi.HoldBefore, nodeapi.OpCreate, files{}},
		{nodeapi.HoldAfter, nodeapi.OpCreate, files{"a": ""}},
		{nodeapi.HoldBefore, nodeapi.OpWrite, files{"a": ""}},
		{nodeapi.HoldAfter, nodeapi.OpWrite, files{"a": "text"}},
		{nodeapi.HoldBefore, nodeapi.OpClose, files{"a": "text"}},
		{nodeapi.HoldBefore, nodeapi.OpOpen, files{"a": "text"}},
		{nodeapi.HoldBefore, nodeapi.OpRead, files{"a": "text"}},
		{nodeapi.HoldBefore, nodeapi.OpFsync, files{"a": "text"}},
		{nodeapi.HoldBefore, nodeapi.OpRename, files{"a": "text"}},
		{nodeapi.HoldAfter, nodeapi.OpRename, files{"b": "text"}},
		{nodeapi.HoldAfter, nodeapi.OpFsyncDir, files{"b": "text"}},
		{nodeapi.HoldBefore, nodeapi.OpTruncate, files{"b": "text"}},
		{nodeapi.HoldAfter, nodeapi.OpTruncate, files{"b": ""}},
	} {
		n.addRule(hold(c.action, c.op, ""))
		n.start("write a text", "cat a", "fsync a", "rename a b", "fsync .", "write b again", "say finished")
		n.await(kind(nodeapi.EventHeld))
		_, err := n.Kill(n.ctx)
		require.NoError(t, err)
		assert.NotContains(t, n.output(), "finished")
		n.release("hold")
		assert.Equal(t, c.want, n.contents("/data"), "%s %s", c.action, c.op)
		_, err = n.Tamper(n.ctx, nodeapi.Tamper{Action: nodeapi.Remove, Path: "*"})
		require.NoError(t, err)
	}

	n.addRule(hold(nodeapi.HoldBefore, nodeapi.OpWrite, ""))
	n.start("write a text")
	n.await(kind(nodeapi.EventHeld))
	stopped, err := n.Shutdown(n.ctx, 100*time.Millisecond)
	require.NoError(t, err)
	assert.True(t, stopped.Exit.Requested)
	n.start("write b text")
	n.await(kind(nodeapi.EventHeld))
	n.reset()
	assert.Equal(t, files{"a": ""}, n.contents("/data"))
}

func TestFailuresAndTrace(t *testing.T) {
	t.Parallel()
	n := newNode(t, []string{"/data", "/other"})
	require.NoError(t, n.Trace(n.ctx, true))
	n.addRule(nodeapi.Rule{ID: "fourth", Action: nodeapi.Fail, Nth: 4, Times: 1})
	n.addRule(nodeapi.Rule{ID: "other", Action: nodeapi.Fail, Disk: "/other", Errno: nodeapi.ENOSPC})
	assert.Equal(t,
		[]string{"write b: input/output error", `"1"`, "mkdir /other/d: no space left on device"},
		n.run("write a 1", "write b 2", "cat a", "fsync .", "mkdir /other/d"))
	var traced, failed []string
	for _, e := range n.seen {
		switch e.Kind {
		case nodeapi.EventTraced:
			traced = append(traced, e.Operation.String())
		case nodeapi.EventFailed:
			failed = append(failed, e.Rule+": "+e.Operation.String())
		}
	}
	assert.Equal(t, []string{"create a", "write a", "create b", "write b", "fsync-dir .", "mkdir d"}, traced)
	assert.Equal(t, []string{"fourth: write b", "other: mkdir d"}, failed)
	assert.Equal(t, nodeapi.RuleStatus{Matched: 6, Fired: 1}, n.release("fourth"))
	require.ErrorContains(t, n.Fill(n.ctx, "/third"), `no disk "/third"`)

	require.NoError(t, n.Fill(n.ctx, "/data"))
	assert.Equal(t, []string{"space: false", "write c: no space left on device"}, n.run("space .", "write c 3"))
	refused, err := n.Free(n.ctx, "")
	require.NoError(t, err)
	assert.Equal(t, 1, refused)
	assert.Equal(t, []string{"space: true", `"3"`}, n.run("space .", "write c 3", "cat c"))
}

func TestTamperingShowsThroughOpenFilesAndLasts(t *testing.T) {
	t.Parallel()
	n := newNode(t, dataDisk)
	n.start("write log 123456", "write old x", "write gate x", "keep log", "cat-kept", "await-gone gate", "append-kept Z", "cat-kept", "cat gate")
	n.await(line(`"123456"`))
	for _, tamper := range []nodeapi.Tamper{
		{Action: nodeapi.Truncate, Path: "log", Size: 2},
		{Action: nodeapi.Age, Path: "old", By: 48 * time.Hour},
		{Action: nodeapi.Remove, Path: "gate"},
	} {
		touched, err := n.Tamper(n.ctx, tamper)
		require.NoError(t, err)
		assert.Equal(t, []nodeapi.DiskPath{{Disk: "/data", Path: string(tamper.Path)}}, touched)
	}
	assert.Equal(t, []string{`"123456"`, `"12Z"`, "open gate: no such file or directory"}, n.output())

	n.reset()
	assert.Equal(t, files{"log": "12", "old": "x"}, n.contents("/data"))
	list, err := n.ListFiles(n.ctx, "/data")
	require.NoError(t, err)
	assert.Greater(t, list[0].ModTime.Sub(list[1].ModTime), 47*time.Hour)
}

func TestAFailedOperationIsHeldAfterToo(t *testing.T) {
	t.Parallel()
	n := newNode(t, dataDisk)
	n.addRule(nodeapi.Rule{ID: "fail", Action: nodeapi.Fail})
	n.addRule(hold(nodeapi.HoldAfter, nodeapi.OpMkdir, ""))
	n.start("mkdir d")
	n.await(func(e nodeapi.Event) bool { return e.Kind == nodeapi.EventHeld || e.Kind == nodeapi.EventExited })
	assert.Equal(t, 1, n.release("hold").Holding)
	assert.Equal(t, []string{"mkdir d: input/output error"}, n.output())
}
