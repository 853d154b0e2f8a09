//go:build unix

package engine_test

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/moby/moby/client"
	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/internal/engine"
)

const envMachine, envImage = "ENGINE_TEST_MACHINE", "ENGINE_TEST_IMAGE"

var testMachine string

func TestMain(m *testing.M) {
	if ref := os.Getenv(envImage); ref != "" {
		engine.PretendMachine(os.Getenv(envMachine))
		fmt.Println(strings.ReplaceAll(fmt.Sprint(actAsCommand(context.Background(), ref)), "\n", "; "))
		return
	}
	testMachine = hex.EncodeToString([]byte(rand.Text()[:3]))
	engine.PretendMachine(testMachine)
	os.Exit(m.Run())
}

// actAsCommand makes a container, a network and a volume, prints its owner id, and does as its input says.
func actAsCommand(ctx context.Context, ref string) error {
	e, err := engine.Connect(ctx)
	if err != nil {
		return err
	}
	network, networkErr := e.CreateNetwork(ctx, true)
	_, startErr := e.Start(ctx, idle(ref, engine.Attachment{Network: network.Name}))
	_, volumeErr := e.Client.VolumeCreate(ctx, client.VolumeCreateOptions{Labels: e.Labels()})
	if err := errors.Join(networkErr, startErr, volumeErr); err != nil {
		return err
	}
	fmt.Println(e.Owner)
	switch order, _ := io.ReadAll(os.Stdin); string(order) {
	case "keep":
		e.Keep()
	case "hurry":
		e.SetTimeout(300 * time.Millisecond)
		_, err = e.Start(ctx, idle(ref))
	}
	return errors.Join(err, e.Close(ctx))
}

type command struct {
	*exec.Cmd
	owner    string
	watchdog *process.Process
	input    io.WriteCloser
	output   *bufio.Scanner
}

func startCommand(t *testing.T, e *engine.Engine, ref string, env ...string) *command {
	t.Helper()
	executable, err := os.Executable()
	require.NoError(t, err)
	c := &command{Cmd: exec.CommandContext(t.Context(), executable)}
	c.Env = append(append(os.Environ(), envImage+"="+ref, envMachine+"="+testMachine), env...)
	c.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	c.input, err = c.StdinPipe()
	require.NoError(t, err)
	output, err := c.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, c.Start())
	c.output = bufio.NewScanner(output)
	c.output.Scan()
	c.owner = c.output.Text()
	require.Equal(t, 3, count(t, e, c.owner), c.owner)
	children, err := (&process.Process{Pid: int32(c.Process.Pid)}).Children()
	require.NoError(t, err)
	require.Len(t, children, 1)
	c.watchdog = children[0]
	return c
}

// finish gives the command its order, and returns its error as text once it has ended.
func (c *command) finish(t *testing.T, order string) string {
	t.Helper()
	_, err := io.WriteString(c.input, order)
	require.NoError(t, errors.Join(err, c.input.Close()))
	c.output.Scan()
	require.NoError(t, c.Wait())
	return c.output.Text()
}

func count(t *testing.T, e *engine.Engine, owner string) int {
	t.Helper()
	owned, err := e.OwnedBy(t.Context(), owner)
	require.NoError(t, err)
	return len(owned)
}

func await(t *testing.T, wanted string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(100 * time.Millisecond) {
		require.False(t, time.Now().After(deadline), "waiting for %s", wanted)
	}
}

func awaitNothingOf(t *testing.T, e *engine.Engine, owner string) {
	t.Helper()
	await(t, "all of "+owner+" to go", func() bool { return count(t, e, owner) == 0 })
}

func TestWatchdogCleansUpAfterSIGKILL(t *testing.T) {
	e, ref := connect(t)
	temp := t.TempDir()
	victim, bystander := startCommand(t, e, ref, "TMPDIR="+temp), startCommand(t, e, ref)
	scratch := func(c *command) string { return filepath.Join(temp, "aftershock-"+c.owner+"-1-kind") }
	require.NoError(t, errors.Join(os.Mkdir(scratch(victim), 0o700), os.Mkdir(scratch(bystander), 0o700)))
	require.NoError(t, syscall.Kill(-victim.Process.Pid, syscall.SIGKILL))
	require.Error(t, victim.Wait())
	awaitNothingOf(t, e, victim.owner)

	// So does a `docker run` that kind had started and that outlived the command.
	createKindNode(t, e, ref, "aftershock-"+victim.owner+"-9-kind")
	awaitNothingOf(t, e, victim.owner)
	require.NoError(t, victim.watchdog.Kill())
	assert.NoDirExists(t, scratch(victim))

	assert.DirExists(t, scratch(bystander))
	assert.Equal(t, 3, count(t, e, bystander.owner))
	assert.Equal(t, "<nil>", bystander.finish(t, "close"))
	assert.Zero(t, count(t, e, bystander.owner))
}

func TestCleanRemovesOnlyWhatWasLeft(t *testing.T) {
	e, ref := connect(t)
	kept, live := startCommand(t, e, ref), startCommand(t, e, ref)
	theirs := createKindNode(t, e, ref, "theirs-"+e.Owner)
	require.Equal(t, "<nil>", kept.finish(t, "keep"))
	await(t, "the watchdog to end", func() bool {
		status, err := kept.watchdog.Status()
		return err != nil || status[0] == process.Zombie
	})
	require.Equal(t, 3, count(t, e, kept.owner))

	removed, err := e.Clean(t.Context())
	require.NoError(t, err)
	assert.Len(t, removed, 3)
	assert.Zero(t, count(t, e, kept.owner))
	assert.Equal(t, 3, count(t, e, live.owner))
	_, err = theirs.Inspect(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "<nil>", live.finish(t, "close"))
}

// gate passes bytes on only while it is not locked.
type gate struct {
	io.Writer
	lock *sync.RWMutex
}

func (g gate) Write(p []byte) (int, error) {
	g.lock.RLock()
	defer g.lock.RUnlock()
	return g.Writer.Write(p)
}

// proxyEngine returns an endpoint that leads to e, and a lock that silences it.
func proxyEngine(t *testing.T, e *engine.Engine) (string, *sync.RWMutex) {
	t.Helper()
	// A test's own directory can have too long a name for a socket.
	dir, err := os.MkdirTemp("", "engine")
	require.NoError(t, err)
	socket := filepath.Join(dir, "proxy.sock")
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", socket)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, errors.Join(listener.Close(), os.Remove(dir))) })
	var lock sync.RWMutex
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(gate{to, &lock}, from)
		_ = to.Close()
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			if far, err := e.Client.Dialer()(t.Context()); err == nil {
				go pass(near, far)
				go pass(far, near)
			}
		}
	}()
	return "unix://" + socket, &lock
}

func TestSilentEngineIsAnErrorAndIsCleanedWhenItReturns(t *testing.T) {
	e, ref := connect(t)
	endpoint, silence := proxyEngine(t, e)
	// The command has only a context to find it by, and a mirror to ignore.
	settings := engine.SaveContexts(t, "gated", map[string]string{"gated": endpoint})
	c := startCommand(t, e, ref, "DOCKER_CONFIG="+settings, "DOCKER_CONTEXT=", "DOCKER_HOST=", "DOCKER_CERT_PATH=",
		"TESTCONTAINERS_HUB_IMAGE_NAME_PREFIX=no/such mirror")
	silence.Lock()
	failure := c.finish(t, "hurry")
	assert.Regexp(t, "create container .* did not answer within .*clean up: .* still does not answer", failure)
	assert.Equal(t, 3, count(t, e, c.owner))

	t.Run("so is a new connection", func(t *testing.T) {
		t.Setenv("DOCKER_HOST", endpoint)
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		_, err := engine.Connect(ctx)
		assert.ErrorContains(t, err, "cannot reach the Docker engine")
	})

	silence.Unlock()
	awaitNothingOf(t, e, c.owner)
	require.NoError(t, c.watchdog.Kill())
}
