//go:build linux

package disk

import "maps"

// FailSync does to a file what a failed fsync does on Linux. Its unsynced pages can
// still be read, but count as clean: no later sync stores one unless it is written again.
func (d *Disk) FailSync(n *Node) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.frozen || len(n.dirty) == 0 {
		return
	}
	if n.stale == nil {
		n.stale = pages{}
	}
	maps.Copy(n.stale, n.dirty)
	n.dirty, n.last = nil, lastWrite{}
	d.stale[n] = struct{}{}
}

// Forgive makes the pages that FailSync dropped merely unsynced again. It is for when the
// application has ended: its next life was never told of the failure, and could not act on it.
func (d *Disk) Forgive() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.forgive()
}

func (d *Disk) forgive() {
	for n := range d.stale {
		if len(n.stale) > 0 {
			n.written = max(n.written, min(n.attr.Size, int64(len(n.stale))*pageSize))
			maps.Copy(n.stale, n.dirty)
			n.dirty, n.stale = n.stale, nil
			d.unsynced[n] = struct{}{}
		}
	}
	clear(d.stale)
}
