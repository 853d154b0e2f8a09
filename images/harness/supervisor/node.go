//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/aftershock/aftershock/images/harness/supervisor/internal/app"
	"github.com/aftershock/aftershock/images/harness/supervisor/internal/disk"
	"github.com/aftershock/aftershock/images/harness/supervisor/internal/fusefs"
	"github.com/aftershock/aftershock/images/harness/supervisor/internal/nodefs"
	"github.com/aftershock/aftershock/images/harness/supervisor/internal/rootfs"
	"github.com/aftershock/aftershock/images/harness/supervisor/internal/rules"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// node is one boot of the container. The methods of nodeapi.Client state what its own do.
type node struct {
	bootID string
	log    *nodeapi.Journal
	rules  *rules.Set
	app    *app.App
	disks  []string
	mounts []*fusefs.Mount
	files  nodefs.View
	root   *rootfs.Root
	// syncUnseen is the reason why calls of sync and syncfs do not reach the disks, if they do not.
	syncUnseen error
	// workDir is entered anew by each application. Ours, if inherited, could lie beneath a mount.
	workDir string

	// off is set by a power cut.
	off atomic.Bool
}

func boot(config nodeapi.Config, machine *machine) (*node, error) {
	disks := config.Disks
	id, err := os.ReadFile("/proc/sys/kernel/random/uuid")
	if err != nil {
		return nil, err
	}
	n := &node{bootID: strings.TrimSpace(string(id)), log: new(nodeapi.Journal), disks: disks, files: nodefs.View{}, workDir: machine.WorkDir}
	n.rules = rules.NewSet(n.log)
	if n.app, err = app.New(n.log, config.Echo, n.rules.Abandon); err != nil {
		return nil, err
	}
	if config.Bare {
		n.root = new(rootfs.Root)
		return n, nil
	}
	// Every path is resolved before any is mounted, since we must not look into a mount.
	dirs := make([]string, len(disks))
	for i, name := range disks {
		if err = os.MkdirAll(name, 0o755); err == nil {
			dirs[i], err = filepath.EvalSymlinks(name)
		}
		if err != nil {
			return nil, fmt.Errorf("disk %s: %w", name, err)
		}
	}
	if err := nodeapi.ValidateDisks(dirs); err != nil {
		return nil, fmt.Errorf("with symbolic links followed, %w", err)
	}
	if n.root, err = rootfs.Boot(n.bootID, dirs); err != nil {
		return nil, err
	}
	for i, name := range disks {
		m, err := fusefs.New(name, dirs[i], n.rules, n.log)
		if err != nil {
			return nil, fmt.Errorf("disk %s: %w", name, err)
		}
		n.mounts = append(n.mounts, m)
		n.files[m.Dir] = m.Disk
	}
	if len(disks) > 0 {
		n.syncUnseen = n.serveSyncCalls(machine)
	}
	return n, nil
}

func (n *node) info() nodeapi.Info {
	return nodeapi.Info{BootID: n.bootID, Disks: n.disks, PID: n.app.PID(), LastEvent: n.log.Last()}
}

func (n *node) start(_ context.Context, command nodeapi.Command) (int, error) {
	user, err := app.LookupUser(command.User)
	if err == nil {
		err = n.giveEmptyDisks(uint32(user.Uid), uint32(user.Gid))
	}
	if err != nil {
		return 0, err
	}
	if !filepath.IsAbs(command.Dir) {
		command.Dir = filepath.Join(n.workDir, command.Dir)
	}
	if n.app.PID() == 0 {
		for _, m := range n.mounts {
			m.Disk.Forgive()
		}
	}
	return n.app.Start(command)
}

func (n *node) kill(ctx context.Context, _ none) (nodeapi.Stopped, error) {
	exit, err := n.app.Kill().Wait(ctx)
	return nodeapi.Stopped{Exit: exit}, err
}

func killOne(pid int) (none, error) {
	if pid <= 1 {
		return none{}, fmt.Errorf("%d is no process of the application", pid)
	}
	return none{}, syscall.Kill(pid, syscall.SIGKILL)
}

func (n *node) shutdown(ctx context.Context, request nodeapi.ShutdownRequest) (nodeapi.Stopped, error) {
	exit, err := n.app.Shutdown(ctx, request.Grace)
	if err != nil {
		return nodeapi.Stopped{}, err
	}
	for _, m := range n.mounts {
		m.Disk.Forgive()
		if err := m.Disk.SyncAll(); err != nil {
			return nodeapi.Stopped{}, fmt.Errorf("sync disk %s: %w", m.Name, err)
		}
	}
	return nodeapi.Stopped{Exit: exit}, nil
}

func (n *node) powerCut(ctx context.Context, request nodeapi.PowerCutRequest) (nodeapi.PowerCut, error) {
	var cut nodeapi.PowerCut
	if err := request.Keep.Validate(); err != nil {
		return cut, err
	}
	if n.off.Swap(true) {
		return cut, nodeapi.ErrPowerOff
	}
	var disks []*disk.Disk
	for _, m := range n.mounts {
		disks = append(disks, m.Disk)
	}
	var ending app.Ending
	disk.Freeze(disks, func() { ending = n.app.Kill() })
	for _, m := range n.mounts {
		// What looks unsynced may then have been synced, and losing it would blame the application.
		if n.syncUnseen != nil && len(m.Disk.UnsyncedPaths()) > 0 {
			cut.Spared = n.syncUnseen.Error()
			if err := m.Disk.Spare(); err != nil {
				return cut, fmt.Errorf("disk %s: %w", m.Name, err)
			}
		}
		lost, err := m.Disk.PowerCut(request.Keep, request.Seed)
		if err != nil {
			return cut, fmt.Errorf("disk %s: %w", m.Name, err)
		}
		for _, loss := range lost {
			loss.Disk = m.Name
			cut.Lost = append(cut.Lost, loss)
		}
	}
	var err error
	if cut.Exit, err = ending.Wait(ctx); err != nil {
		return cut, err
	}
	cut.Survived, cut.Erased = n.root.Written()
	return cut, nil
}

func (n *node) watch(paths []string) (none, error) {
	n.root.Watch(paths, func(path string) { n.log.Add(nodeapi.Event{Kind: nodeapi.EventRelied, Path: path}) })
	return none{}, nil
}

func (n *node) setClock(ctx context.Context, to nodeapi.Clock) (none, error) {
	c, err := n.app.Clock()
	if err != nil {
		return none{}, fmt.Errorf("%w: %w", nodeapi.ErrClockBypassed, err)
	}
	return none{}, c.Set(ctx, to, func() {
		for _, m := range n.mounts {
			m.Disk.SetSkew(to.Skipped + to.Stepped)
		}
	})
}
