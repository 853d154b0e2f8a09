package lite

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/aftershock/aftershock/harness/internal/cluster"
	"github.com/aftershock/aftershock/harness/internal/cluster/etcd"
	"github.com/aftershock/aftershock/harness/internal/engine"
)

const dataDir = "/var/lib/etcd"

// machinery is the cluster's parts, and implements cluster.Machinery on them.
type machinery struct {
	engine  *engine.Engine
	images  Images
	secrets secrets
	network engine.Network
	store   *etcd.Client

	apiServer
	anchor, etcd *engine.Container
	snapshot     []engine.File
}

func (m *machinery) LaunchAPIServer(ctx context.Context) error {
	if err := running(ctx, m.etcd); err != nil {
		return err
	}
	return m.launch(ctx)
}

// SaveEtcd copies the data directory while etcd stands still, which gives what a crash would leave.
// etcd's own snapshots can be restored only by a tool that is not in every image.
func (m *machinery) SaveEtcd(ctx context.Context) error {
	if err := m.etcd.Signal(ctx, "SIGSTOP"); err != nil {
		return err
	}
	files, err := m.etcd.CopyOut(ctx, dataDir+"/member")
	// The temporary file is the next segment of the log, as yet 64 MB of nothing.
	m.snapshot = slices.DeleteFunc(files, func(f engine.File) bool { return path.Ext(f.Path) == ".tmp" })
	return errors.Join(err, m.etcd.Signal(context.WithoutCancel(ctx), "SIGCONT"))
}

func (m *machinery) LoadEtcd(ctx context.Context) error {
	if err := m.etcd.Remove(ctx); err != nil {
		return err
	}
	return m.startEtcd(ctx, m.snapshot)
}

func (m *machinery) Etcd() *etcd.Client { return m.store }

// startEtcd returns once a new etcd with this data answers.
func (m *machinery) startEtcd(ctx context.Context, data []engine.File) error {
	port := strconv.Itoa(etcdPort)
	started, err := m.engine.Start(ctx, engine.Spec{
		Name:       "etcd",
		Image:      m.images.Etcd,
		NetworkOf:  m.anchor,
		Entrypoint: []string{"etcd"},
		// It has one client, whose small requests cost least on one thread.
		Env: map[string]string{"GOMAXPROCS": "1"},
		Cmd: []string{
			"--data-dir=" + dataDir,
			"--listen-client-urls=https://0.0.0.0:" + port + "," + localEtcd, "--advertise-client-urls=https://127.0.0.1:" + port,
			"--listen-peer-urls=http://127.0.0.1:2380",
			"--client-cert-auth", "--trusted-ca-file=/pki/etcd-ca.crt", "--cert-file=/pki/etcd.crt", "--key-file=/pki/etcd.key",
			// Its power is never cut, and a lone member waits out one election before it serves.
			"--unsafe-no-fsync", "--heartbeat-interval=40", "--election-timeout=200",
			"--log-level=warn",
		},
		Volumes: []string{dataDir},
		Files:   append(m.secrets.etcdFiles(), data...),
	})
	if err != nil {
		return err
	}
	m.etcd = started
	alive := func(ctx context.Context) error { return running(ctx, started) }
	return whileRunning(ctx, alive, func(ctx context.Context) error {
		return cluster.Await(ctx, "etcd to answer", func(ctx context.Context) error {
			_, err := m.store.Revision(ctx)
			return err
		})
	})
}

// whileRunning calls wait, and ends it early if alive fails.
func whileRunning(ctx context.Context, alive, wait func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for tick := time.Tick(time.Second); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
				if err := alive(ctx); err != nil {
					cancel(err)
				}
			}
		}
	}()
	return wait(ctx)
}

// running returns an error, with the end of its log, for a container that has exited.
func running(ctx context.Context, c *engine.Container) error {
	info, err := c.Inspect(ctx)
	if err != nil || info.State.Running {
		return err
	}
	log, err := c.Logs(ctx, 5)
	return errors.Join(fmt.Errorf("%s exited with code %d:\n%s", c.Name, info.State.ExitCode, log), err)
}
