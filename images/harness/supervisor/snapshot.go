//go:build linux

package main

import (
	"context"
	"fmt"

	"github.com/aftershock/aftershock/internal/nodeapi"
)

func (n *node) snapshot(context.Context, none) (nodeapi.Snapshot, error) {
	mounts, err := n.choose("")
	snapshot := nodeapi.Snapshot{}
	for _, m := range mounts {
		if snapshot[m.Name], err = m.Disk.Snapshot(); err != nil {
			return nil, fmt.Errorf("disk %s: %w", m.Name, err)
		}
	}
	return snapshot, err
}

func (n *node) restore(_ context.Context, snapshot nodeapi.Snapshot) (changed []string, err error) {
	if n.app.PID() != 0 {
		return nil, nodeapi.ErrRunning
	}
	n.off.Store(true)
	for _, m := range n.mounts {
		paths, err := m.Disk.Restore(snapshot[m.Name])
		if err != nil {
			return nil, fmt.Errorf("disk %s: %w", m.Name, err)
		}
		changed = append(changed, paths...)
	}
	return changed, nil
}
