package supervisortest

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

func TestStart(t *testing.T) {
	t.Parallel()
	n := newNode(t, nil,
		engine.File{Path: "/etc/passwd", Data: []byte("root:x:0:0::/root:\napp:x:70:71::/home/app:\n")},
		engine.File{Path: "/etc/group", Data: []byte("app:x:71:\nextra:x:72:app\n")})

	for user, want := range map[string]string{
		"": "0 0 [] /data", "app": "70 71 [72] /data", "70:extra": "70 72 [] /data", "900": "900 0 [] /data", "900:901": "900 901 [] /data",
	} {
		command := puppet("describe", "write /dev/stdout reopened")
		command.User = user
		n.startCommand(command)
		assert.Equal(t, []string{want, "reopened"}, n.output(), "user %q", user)
	}

	n.startCommand(nodeapi.Command{Argv: []string{"puppet", "env"}, User: "app", Env: []string{"A=b=c", "PATH=/bin"}})
	env := n.output()
	assert.Subset(t, env, []string{"A=b=c", "PATH=/bin", "HOME=/home/app"})
	assert.NotContains(t, strings.Join(env, "\n"), "AFTERSHOCK")
	assert.Equal(t, []string{"open /proc/1/environ: permission denied"}, n.run("cat /proc/1/environ"))

	for complaint, command := range map[string]nodeapi.Command{
		"no command":    {},
		"not found":     {Argv: []string{"missing"}},
		`user "nobody"`: {Argv: []string{"puppet"}, User: "nobody"},
		"NAME=VALUE":    {Argv: []string{"puppet"}, Env: []string{"A"}},
	} {
		_, err := n.Start(n.ctx, command)
		require.ErrorContains(t, err, complaint)
	}
	info, err := n.Info(n.ctx)
	require.NoError(t, err)
	assert.EqualValues(t, len(n.seen), info.LastEvent, "a start that failed is no event")

	n.start("wait")
	_, err = n.Start(n.ctx, puppet())
	require.ErrorIs(t, err, nodeapi.ErrRunning)
}

func TestEventsAreCompleteAndEachBootHasItsOwn(t *testing.T) {
	t.Parallel()
	n := newNode(t, nil)
	var want []string
	for i := range 5000 {
		want = append(want, strconv.Itoa(i))
	}
	lines := n.run("count 5000", "warn unfinished", "exit 3")
	assert.Contains(t, lines, "unfinished")
	assert.Equal(t, want, slices.DeleteFunc(lines, func(l string) bool { return l == "unfinished" }))
	last := n.seen[len(n.seen)-1]
	assert.Equal(t, &nodeapi.Exit{PID: n.seen[0].PID, Code: 3}, last.Exit)

	late, err := n.Events(n.ctx, last.Seq-1)
	require.NoError(t, err)
	defer late.Close()
	replayed, err := late.Next()
	require.NoError(t, err)
	assert.Equal(t, last, replayed)
	n.until(func() error {
		if log, err := n.container.Logs(n.ctx, 0); !strings.Contains(log, "4999\n") {
			return fmt.Errorf("the container's output lacks the last line (%w)", err)
		}
		return nil
	})

	before, err := n.Info(n.ctx)
	require.NoError(t, err)
	n.reset()
	after, err := n.Info(n.ctx)
	require.NoError(t, err)
	assert.NotEqual(t, before.BootID, after.BootID)
	assert.Zero(t, after.LastEvent)
}

func TestStopping(t *testing.T) {
	t.Parallel()
	n := newNode(t, nil)
	processes := func() []nodeapi.Process {
		list, err := n.Processes(n.ctx)
		require.NoError(t, err)
		return list
	}

	n.start("spawn spawn,wait", "wait")
	started := n.await(kind(nodeapi.EventStarted))
	n.until(func() error {
		list := processes()
		if !slices.ContainsFunc(list, func(p nodeapi.Process) bool { return p.Parent == 1 && p.Argv[0] == "/bin/puppet" }) {
			return fmt.Errorf("no orphan among %v", list)
		}
		return nil
	})
	family := processes()
	stopped, err := n.Kill(n.ctx)
	require.NoError(t, err)
	assert.Equal(t, &nodeapi.Exit{PID: started.PID, Code: 137, Signal: "SIGKILL", Requested: true}, stopped.Exit)
	assert.Empty(t, processes())
	for _, p := range family {
		n.until(func() error {
			if _, err := n.ReadFile(n.ctx, fmt.Sprintf("/proc/%d/status", p.PID)); !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("%v is not reaped", p)
			}
			return nil
		})
	}

	stopped, err = n.Kill(n.ctx)
	require.NoError(t, err)
	assert.Nil(t, stopped.Exit)
	_, err = n.Pause(n.ctx)
	require.ErrorIs(t, err, nodeapi.ErrNotRunning)

	n.run("spawn wait")
	assert.Empty(t, processes(), "descendants end with the first process")

	n.start("say up", "wait")
	n.await(line("up"))
	paused, err := n.Pause(n.ctx)
	require.NoError(t, err)
	require.Len(t, paused, 1)
	assert.Equal(t, "T", paused[0].State)
	stopped, err = n.Shutdown(n.ctx, time.Hour)
	require.NoError(t, err)
	assert.Equal(t, "SIGTERM", stopped.Exit.Signal)

	n.start("ignore-term", "say up", "wait")
	n.await(line("up"))
	stopped, err = n.Shutdown(n.ctx, 50*time.Millisecond)
	require.NoError(t, err)
	assert.Equal(t, "SIGKILL", stopped.Exit.Signal)
}

func TestAWrongTokenIsRefused(t *testing.T) {
	t.Parallel()
	n := newNode(t, nil)
	_, err := nodeapi.NewClient(n.dial, "wrong").Info(n.ctx)
	var refusal *nodeapi.Error
	require.ErrorAs(t, err, &refusal)
	assert.Equal(t, http.StatusUnauthorized, refusal.Status)

	require.ErrorContains(t, n.AddRule(n.ctx, nodeapi.Rule{ID: "r", Action: nodeapi.Fail}), "no disk")
	_, err = n.ReadFile(n.ctx, "/missing")
	require.ErrorIs(t, err, fs.ErrNotExist)
}
