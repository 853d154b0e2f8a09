//go:build linux

package disk

import (
	"cmp"
	"errors"
	"hash/crc32"
	"maps"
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
	d.forgive()

	var nodes []*Node
	for n := range d.unsynced {
		if n.isLinked() {
			nodes = append(nodes, n)
		} else {
			delete(d.unsynced, n)
		}
	}
	slices.SortFunc(nodes, func(a, b *Node) int { return cmp.Compare(a.path(), b.path()) })

	if keep == nodeapi.KeepTorn {
		lost, err := d.tearLastWrite(nodes, seed)
		return lost, errors.Join(err, d.syncAll())
	}

	var lost []nodeapi.Loss
	if keep == nodeapi.KeepNothing {
		for _, c := range d.journal {
			lost = append(lost, nodeapi.Loss{Operation: c.report})
		}
	}
	for _, n := range nodes {
		if op := n.unsyncedChange(keep); op.Op != "" {
			lost = append(lost, nodeapi.Loss{Operation: op})
		}
		if n.attr.Type() == syscall.S_IFREG {
			n.dropData()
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
	case now.Mode != was.Mode, now.UID != was.UID, now.GID != was.GID, !maps.Equal(n.xattrs, n.syncedXattrs),
		!now.IsDir() && !now.Mtime.Equal(was.Mtime):
		op.Op = nodeapi.OpSetattr
	}
	return op
}

// dropData undoes the unsynced writes to a file.
func (n *Node) dropData() {
	n.dirty, n.attr.Size, n.space = nil, n.floor, n.syncedSpace.clone()
	if n.floor < n.synced.Size {
		n.space.cut(n.floor)
	}
}

// tearLastWrite undoes the end of the newest write to any of the nodes. All that came before it stays.
func (d *Disk) tearLastWrite(nodes []*Node, seed uint64) ([]nodeapi.Loss, error) {
	if len(nodes) == 0 {
		return nil, nil
	}
	n := slices.MaxFunc(nodes, func(a, b *Node) int { return cmp.Compare(a.last.order, b.last.order) })
	last, mtime := n.last, n.attr.Mtime
	if last.start == last.end {
		return nil, nil
	}
	survivor := make([]byte, n.tear(seed))
	if err := d.read(n, survivor, last.start); err != nil {
		return nil, err
	}
	for index := last.start / pageSize; index*pageSize < last.end; index++ {
		delete(n.dirty, index)
	}
	maps.Copy(n.dirty, last.dirtyBefore)
	n.attr.Size = last.sizeBefore
	n.space.add(last.start, last.end)
	n.space.cut(max(n.attr.Size, n.space.Reserved))
	err := d.write(n, survivor, last.start)
	n.attr.Mtime = mtime
	torn := nodeapi.Operation{Op: nodeapi.OpWrite, Path: n.path(), Size: last.end - last.start}
	return []nodeapi.Loss{{Operation: torn, Kept: int64(len(survivor))}}, err
}

// tear chooses how many bytes of the last write survive: never all, and some where it can.
func (n *Node) tear(seed uint64) int64 {
	start, end := n.last.start, n.last.end
	if end-start < 2 {
		return 0
	}
	// A fault has one seed in every run, so the path gives each file a tear of its own.
	random := rand.New(rand.NewPCG(seed, uint64(crc32.ChecksumIEEE([]byte(n.path())))))
	cut := start + 1 + random.Int64N(end-start-1)
	if cut < n.last.sizeBefore {
		// A file can end at any byte, but logs with checksums rely on whole sectors being overwritten.
		cut -= cut % sectorSize
		if cut <= start && cut+sectorSize < end {
			cut += sectorSize
		}
	}
	return max(0, cut-start)
}
