package world

import (
	"context"
	"fmt"

	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// A snapshot is what some nodes' disks held at one step.
type snapshot struct {
	nodes []*node
	disks map[*node]nodeapi.Snapshot
}

func (in *injector) snapshotDisk(ctx context.Context, s step.SnapshotDisk) error {
	nodes, err := in.find(ctx, s.Node)
	if err != nil {
		return err
	}
	taken := snapshot{nodes: nodes, disks: map[*node]nodeapi.Snapshot{}}
	for _, n := range nodes {
		if err := n.needDisk(); err != nil {
			return err
		}
		n.lifecycle.Lock()
		taken.disks[n], err = n.supervisor.Snapshot(ctx)
		n.lifecycle.Unlock()
		if err != nil {
			return fmt.Errorf("the snapshot of %s: %w", n.name, err)
		}
	}
	in.snapshots[s.Name] = taken
	return nil
}

func (in *injector) restoreDisk(ctx context.Context, s step.RestoreDisk) error {
	taken, ok := in.snapshots[s.Name]
	if !ok {
		return fmt.Errorf("no snapshot is named %q", s.Name)
	}
	return in.strikeTogether(ctx, s.Verb(), "", taken.nodes, taken.restore)
}

func (s snapshot) restore(ctx context.Context, n *node, f *fault, letGo release) error {
	if err := n.shutDown(ctx, letGo); err != nil {
		return err
	}
	changed, err := n.supervisor.Restore(ctx, s.disks[n])
	if err != nil {
		return err
	}
	detail := "; its disks were still as at the snapshot"
	if len(changed) > 0 {
		detail = fmt.Sprintf("; %d paths went back to the snapshot, the first: %s", len(changed), changed[0])
	}
	return n.bootAfter(ctx, f, "restore", detail, changed...)
}
