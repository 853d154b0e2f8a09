package supervisortest

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/harness/internal/image"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// What all the tests share.
var (
	docker   *engine.Engine
	images   *image.Store
	network  engine.Network
	programs []engine.File
)

func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		return
	}
	ctx := context.Background()
	var err error
	if docker, err = engine.Connect(ctx); err == nil {
		if err = prepare(ctx); err == nil {
			m.Run()
		}
		err = errors.Join(err, docker.Close(ctx))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func prepare(ctx context.Context) (err error) {
	if images, err = image.NewStore(docker, os.Stderr); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "programs")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	build := exec.CommandContext(ctx, "go", "build", "-trimpath", "-ldflags=-s", "-o", scratch, "../../../images/harness/supervisor", "./testdata/puppet")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+docker.Platform.Arch)
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build the supervisor and the puppet: %w\n%s", err, output)
	}
	for _, to := range []string{"/supervisor", "/bin/puppet"} {
		data, err := os.ReadFile(filepath.Join(scratch, filepath.Base(to)))
		if err != nil {
			return err
		}
		programs = append(programs, engine.File{Path: to, Data: data, Mode: 0o755})
	}
	network, err = docker.CreateNetwork(ctx, false)
	return err
}

// node is a container under the supervisor, with the puppet in it.
type node struct {
	*nodeapi.Client
	t         *testing.T
	ctx       context.Context
	container *engine.Container
	events    *nodeapi.EventStream
	// seen holds the events of this boot that have been read.
	seen []nodeapi.Event
}

// etcdPort is published on every node, for those that run etcd.
const etcdPort = 2379

// newNode boots an image that has no shell.
func newNode(t *testing.T, disks []string, files ...engine.File) *node {
	t.Helper()
	return newNodeFrom(t, "supervisor", disks, files...)
}

func newNodeFrom(t *testing.T, name string, disks []string, files ...engine.File) *node {
	t.Helper()
	return newNodeWith(t, name, disks, func(*container.HostConfig) {}, files...)
}

func newNodeWith(
	t *testing.T, name string, disks []string, host func(*container.HostConfig), files ...engine.File,
) *node {
	t.Helper()
	ref, err := images.Resolve(t.Context(), image.Repository+"/"+name)
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	config := nodeapi.Config{Token: rand.Text(), Port: nodeapi.DefaultPort, Disks: disks, Echo: true}
	n := &node{t: t, ctx: ctx}
	n.container, err = docker.Create(ctx, engine.Spec{
		Image: ref, Entrypoint: []string{"/supervisor"}, Env: config.Env(), WorkingDir: "/data",
		Files:    append(files, programs...),
		Networks: []engine.Attachment{{Network: network.Name}}, Publish: []uint16{nodeapi.DefaultPort, etcdPort},
		HostConfig: func(h *container.HostConfig) {
			h.CapAdd, h.SecurityOpt = []string{"SYS_ADMIN"}, []string{"apparmor=unconfined"}
			if len(disks) > 0 {
				h.Devices = []container.DeviceMapping{{PathOnHost: "/dev/fuse", PathInContainer: "/dev/fuse", CgroupPermissions: "rw"}}
			}
			host(h)
		},
	})
	require.NoError(t, err)
	t.Cleanup(func() {
		ctx := context.WithoutCancel(ctx)
		if t.Failed() {
			log, err := n.container.Logs(ctx, 30)
			t.Log(log, err)
		}
		require.NoError(t, n.container.Remove(ctx))
	})
	n.Client = nodeapi.NewClient(n.dial, config.Token)
	require.NoError(t, n.container.Start(ctx))
	n.boot()
	return n
}

func (n *node) dial(ctx context.Context) (net.Conn, error) {
	address, err := n.container.Published(ctx, nodeapi.DefaultPort)
	if err != nil {
		return nil, err
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func (n *node) boot() {
	n.t.Helper()
	n.until(func() error { return n.Ping(n.ctx) })
	_, err := n.Boot(n.ctx, nil)
	require.NoError(n.t, err)
	n.events, err = n.Events(n.ctx, 0)
	require.NoError(n.t, err)
	n.seen = nil
}

// reset ends the boot with no shutdown, and begins another.
func (n *node) reset() {
	n.t.Helper()
	require.NoError(n.t, n.Restart(n.ctx))
	require.NoError(n.t, n.events.Close())
	n.boot()
}

// cut cuts the power and boots the node again.
func (n *node) cut(keep nodeapi.Keep) nodeapi.PowerCut {
	n.t.Helper()
	result, err := n.PowerCut(n.ctx, keep, 1)
	require.NoError(n.t, err)
	n.reset()
	return result
}

// until calls try until it succeeds, and shows its last error if it never does.
func (n *node) until(try func() error) {
	n.t.Helper()
	deadline := time.Now().Add(time.Minute)
	for err := try(); err != nil; err = try() {
		require.True(n.t, time.Now().Before(deadline), "still: %v", err)
		time.Sleep(10 * time.Millisecond)
	}
}

// await reads events up to the first that is wanted, and returns it.
func (n *node) await(wanted func(nodeapi.Event) bool) nodeapi.Event {
	n.t.Helper()
	for {
		event, err := n.events.Next()
		require.NoError(n.t, err)
		n.seen = append(n.seen, event)
		require.EqualValues(n.t, len(n.seen), event.Seq)
		if wanted(event) {
			return event
		}
	}
}

func kind(k nodeapi.EventKind) func(nodeapi.Event) bool {
	return func(e nodeapi.Event) bool { return e.Kind == k }
}

func line(text string) func(nodeapi.Event) bool {
	return func(e nodeapi.Event) bool { return e.Kind == nodeapi.EventLog && e.Line == text }
}

func puppet(actions ...string) nodeapi.Command {
	return nodeapi.Command{Argv: append([]string{"puppet"}, actions...)}
}

func (n *node) start(actions ...string) {
	n.t.Helper()
	n.startCommand(puppet(actions...))
}

// startCommand skips only the events from before, since a quick program's first may come ahead of that of its start.
func (n *node) startCommand(command nodeapi.Command) {
	n.t.Helper()
	before, err := n.Info(n.ctx)
	require.NoError(n.t, err)
	if int(before.LastEvent) > len(n.seen) {
		n.await(func(e nodeapi.Event) bool { return e.Seq == before.LastEvent })
	}
	_, err = n.Start(n.ctx, command)
	require.NoError(n.t, err)
}

// output waits for the application to exit, and returns all that it printed in that life.
func (n *node) output() (lines []string) {
	n.t.Helper()
	n.await(kind(nodeapi.EventExited))
	for _, e := range n.seen {
		switch e.Kind {
		case nodeapi.EventStarted:
			lines = nil
		case nodeapi.EventLog:
			lines = append(lines, e.Line)
		}
	}
	return lines
}

func (n *node) run(actions ...string) []string {
	n.t.Helper()
	n.start(actions...)
	return n.output()
}

func (n *node) addRule(rule nodeapi.Rule) {
	n.t.Helper()
	require.NoError(n.t, n.AddRule(n.ctx, rule))
}

func (n *node) release(id string) nodeapi.RuleStatus {
	n.t.Helper()
	status, err := n.Release(n.ctx, id)
	require.NoError(n.t, err)
	return status
}

// contents returns the regular files below dir.
func (n *node) contents(dir string) map[string]string {
	n.t.Helper()
	files, err := n.ListFiles(n.ctx, dir)
	require.NoError(n.t, err)
	contents := map[string]string{}
	for _, f := range files {
		if f.Mode&fs.ModeType == 0 {
			data, err := n.ReadFile(n.ctx, dir+"/"+f.Path)
			require.NoError(n.t, err)
			contents[f.Path] = string(data)
		}
	}
	return contents
}
