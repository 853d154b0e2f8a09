//go:build linux

package disk

import (
	"cmp"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"syscall"

	"github.com/aftershock/aftershock/internal/nodeapi"
)

// sectorSize is the unit that a drive overwrites whole or not at all.
const sectorSize = 512

// Freeze stops all the disks at one instant, for good: later reads and changes
// give EIO. It calls during before any caller can see that error.
func Freeze(disks []*Disk, during func()) {
	for _, d := range disks {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.frozen = true
	}
	during()
}

// Spare stores everything on a frozen disk, so that its power cut loses nothing.
func (d *Disk) Spare() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.syncAll()
}

// PowerCut freezes the disk, stores what keep lets survive, and returns the
// rest: changes to directories in their order, then files by name.
func (d *Disk) PowerCut(keep nodeapi.Keep, seed uint64) ([]nodeapi.Loss, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.frozen, d.full = true, false

	var nodes []*Node
	for n := range d.unsynced {
		if n.isLinked() {
			nodes = append(nodes, n)
		} else {
			delete(d.unsynced, n)
		}
	}
	slices.SortFunc(nodes, func(a, b *Node) int { return cmp.Compare(a.path(), b.path()) })

	var lost []nodeapi.Loss
	if keep == nodeapi.KeepNothing {
		for _, c := range d.journal {
			lost = append(lost, nodeapi.Loss{Operation: c.report})
		}
	}
	for _, n := range nodes {
		loss := nodeapi.Loss{Operation: n.unsyncedChange(keep)}
		if keep != nodeapi.KeepNothing && n.attr.Type() == syscall.S_IFREG {
			if keep == nodeapi.KeepTorn {
				loss.Kept = n.tear(seed)
			}
			if err := d.dropData(n, loss.Kept); err != nil {
				return nil, err
			}
		}
		if loss.Op != "" {
			lost = append(lost, loss)
		}
	}
	if keep == nodeapi.KeepNothing {
		return lost, nil
	}
	return lost, d.syncAll()
}

// unsyncedChange sums up what n stands to lose. Its Op is empty if that is nothing worth telling.
func (n *Node) unsyncedChange(keep nodeapi.Keep) nodeapi.Operation {
	op := nodeapi.Operation{Path: n.path()}
	was, now := n.synced, n.attr
	switch {
	case n.written > 0:
		op.Op, op.Size = nodeapi.OpWrite, n.written
	case now.Size > n.floor || keep == nodeapi.KeepNothing && now.Size != was.Size:
		op.Op, op.Size = nodeapi.OpTruncate, now.Size
	case keep != nodeapi.KeepNothing:
	case now.Mode != was.Mode || now.UID != was.UID || now.GID != was.GID || !now.IsDir() && !now.Mtime.Equal(was.Mtime):
		op.Op = nodeapi.OpSetattr
	}
	return op
}

// tear chooses how many bytes of the last write survive: never all, and some where it can.
func (n *Node) tear(seed uint64) int64 {
	start, end := n.lastWrite.start, n.lastWrite.end
	if end-start < 2 {
		return 0
	}
	// A stream for each path keeps one file's tear from depending on which others were dirty.
	random := rand.New(rand.NewPCG(seed, uint64(crc32.ChecksumIEEE([]byte(n.path())))))
	cut := start + 1 + random.Int64N(end-start-1)
	if cut < n.floor {
		// A file can end at any byte, but logs with checksums rely on whole sectors being overwritten.
		cut -= cut % sectorSize
		if cut <= start && cut+sectorSize < end {
			cut += sectorSize
		}
	}
	return max(0, cut-start)
}

// dropData undoes the unsynced writes to n, all but the first kept bytes of the last.
func (d *Disk) dropData(n *Node, kept int64) error {
	survivor, start, mtime := make([]byte, kept), n.lastWrite.start, n.attr.Mtime
	if err := d.read(n, survivor, start); err != nil {
		return err
	}
	n.dirty, n.attr.Size = nil, n.floor
	err := d.write(n, survivor, start)
	n.attr.Mtime = mtime
	return err
}
