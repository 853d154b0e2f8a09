//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"syscall"

	"github.com/aftershock/aftershock/images/harness/supervisor/internal/disk"
	"github.com/aftershock/aftershock/images/harness/supervisor/internal/fusefs"
	"github.com/aftershock/aftershock/images/harness/supervisor/internal/synccalls"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// choose returns the named disk, or every disk if name is empty. A fault on no disk is an error.
func (n *node) choose(name string) ([]*fusefs.Mount, error) {
	switch i := slices.Index(n.disks, name); {
	case len(n.mounts) == 0:
		return nil, errors.New("the node has no disk: declare one in its target")
	case name == "":
		return n.mounts, nil
	case i < 0:
		return nil, fmt.Errorf("the node has no disk %q: use one of %q", name, n.disks)
	default:
		return n.mounts[i : i+1], nil
	}
}

// giveEmptyDisks lets an application that is not root write to a directory that its image lacks.
func (n *node) giveEmptyDisks(uid, gid uint32) error {
	for _, m := range n.mounts {
		root := m.Disk.Root()
		if uid == 0 || m.Disk.Stat(root).UID != 0 || len(m.Disk.List(root)) > 0 {
			continue
		}
		if err := errors.Join(m.Disk.SetAttr(root, disk.AttrChange{UID: &uid, GID: &gid}), m.Disk.Sync(root)); err != nil {
			return fmt.Errorf("give disk %s to user %d: %w", m.Name, uid, err)
		}
	}
	return nil
}

// serveSyncCalls makes sync and syncfs store every disk: on a real machine they may all be one file system.
func (n *node) serveSyncCalls(machine *machine) (err error) {
	if machine.SyncCalls == 0 {
		if machine.SyncCalls, err = synccalls.Listen(); err != nil {
			return err
		}
	}
	listener := synccalls.Listener(machine.SyncCalls)
	go func() {
		err := listener.Serve(func(call synccalls.Call) (errno syscall.Errno) {
			for _, m := range n.mounts {
				errno = cmp.Or(errno, m.Syncfs(call))
			}
			return errno
		})
		// The application would hang in its next sync, and be blamed for it.
		slog.Error("supervisor failed", "error", err)
		os.Exit(1)
	}()
	return nil
}

func (n *node) addRule(_ context.Context, rule nodeapi.Rule) (none, error) {
	if _, err := n.choose(rule.Disk); err != nil {
		return none{}, err
	}
	return none{}, n.rules.Add(rule)
}

func (n *node) trace(_ context.Context, on bool) (none, error) {
	n.rules.Trace(on)
	return none{}, nil
}

func (n *node) fill(_ context.Context, name string) (none, error) {
	mounts, err := n.choose(name)
	for _, m := range mounts {
		m.Fill()
	}
	return none{}, err
}

func (n *node) free(_ context.Context, name string) (int, error) {
	mounts, err := n.choose(name)
	refused := 0
	for _, m := range mounts {
		refused += m.Free()
	}
	return refused, err
}

func (n *node) tamper(_ context.Context, tamper nodeapi.Tamper) ([]nodeapi.DiskPath, error) {
	if err := tamper.Validate(); err != nil {
		return nil, err
	}
	mounts, err := n.choose(tamper.Disk)
	if err != nil {
		return nil, err
	}
	var touched []nodeapi.DiskPath
	for _, m := range mounts {
		paths, err := m.Tamper(tamper)
		if err != nil {
			return nil, fmt.Errorf("disk %s: %w", m.Name, err)
		}
		touched = append(touched, paths...)
	}
	return touched, nil
}
