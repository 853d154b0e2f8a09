//go:build linux

package disk

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// maxSize is the largest file, as on ext4.
const maxSize = 1<<44 - pageSize

// content is a regular file's data: what was synced, up to floor, with stale and dirty laid over it.
type content struct {
	// saved is the synced data while the file has no name in the backing directory.
	saved pages
	// No page is both: see FailSync.
	stale, dirty pages
	// floor is the least size that the file has had since it was synced.
	floor int64
	// written counts the bytes written since then.
	written int64
	last    lastWrite
}

// lastWrite is a file's newest run of adjoining writes, with what it takes to undo
// it. A run counts as one write, since the kernel splits a call into several.
type lastWrite struct {
	// order is the disk's count of writes at its end, and 0 if there is no run.
	order      uint64
	start, end int64
	// sizeBefore is the length that the file had, and dirtyBefore those of the run's pages that were dirty.
	sizeBefore  int64
	dirtyBefore pages
	// closed is set once the file has been truncated, so that no write can join the run.
	closed bool
}

// Read fills buf from off, and returns less only at the end of the file.
func (d *Disk) Read(n *Node, buf []byte, off int64) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.frozen {
		return 0, syscall.EIO
	}
	buf = buf[:max(0, min(int64(len(buf)), n.attr.Size-off))]
	return len(buf), d.read(n, buf, off)
}

func (d *Disk) read(n *Node, buf []byte, off int64) error {
	clear(buf)
	synced := buf[:max(0, min(int64(len(buf)), n.floor-off))]
	if !n.isStored() {
		n.saved.overlay(synced, off)
	} else if len(synced) > 0 {
		if err := d.store.readAt(n.storedPath(), synced, off); err != nil {
			return err
		}
	}
	n.stale.overlay(buf, off)
	n.dirty.overlay(buf, off)
	return nil
}

// Write puts data at off.
func (d *Disk) Write(n *Node, data []byte, off int64) error {
	return d.update(func() error { return d.writeIfRoom(n, data, off) })
}

// Append puts data at the end of the file, and returns where that was.
func (d *Disk) Append(n *Node, data []byte) (int64, error) {
	var off int64
	err := d.update(func() error {
		off = n.attr.Size
		return d.writeIfRoom(n, data, off)
	})
	return off, err
}

// WriteBack is Write for what was stored through mmap. A full disk takes it, since Linux finds the room at the store.
func (d *Disk) WriteBack(n *Node, data []byte, off int64) error {
	return d.update(func() error { return d.write(n, data, off) })
}

// checkRoom leaves a full disk no slack at the end of a file's last block, or few appends would ever meet it.
func (d *Disk) checkRoom(n *Node, off, end int64) error {
	switch {
	case end < 0 || end > maxSize:
		return syscall.EFBIG
	case d.full && off < end && (end > max(n.attr.Size, n.space.Reserved) || !n.space.covers(off, end)):
		return syscall.ENOSPC
	}
	return nil
}

func (d *Disk) writeIfRoom(n *Node, data []byte, off int64) error {
	if err := d.checkRoom(n, off, off+int64(len(data))); err != nil {
		return err
	}
	return d.write(n, data, off)
}

func (d *Disk) write(n *Node, data []byte, off int64) error {
	if len(data) == 0 {
		return nil
	}
	end := off + int64(len(data))
	if n.last.order == 0 || n.last.order != d.writes || n.last.end != off || n.last.closed {
		n.last = lastWrite{start: off, sizeBefore: n.attr.Size, dirtyBefore: pages{}}
	}
	d.writes++
	n.last.order, n.last.end = d.writes, end
	if n.dirty == nil {
		n.dirty = pages{}
	}
	for at := off; at < end; {
		index := at / pageSize
		p := cmp.Or(n.dirty[index], n.stale[index])
		switch isNewToRun := at == n.last.start || at%pageSize == 0; {
		case p == nil:
			p = new(page)
			if at%pageSize != 0 || end-at < pageSize {
				if err := d.read(n, p[:], index*pageSize); err != nil {
					return err
				}
			}
		case isNewToRun:
			n.last.dirtyBefore[index] = new(*p)
		}
		n.dirty[index] = p
		delete(n.stale, index)
		at += int64(copy(p[at%pageSize:], data[at-off:]))
	}
	n.space.add(off, end)
	n.written += int64(len(data))
	n.attr.Size = max(n.attr.Size, end)
	d.modified(n)
	return nil
}

// Truncate sets the length of a file. What that adds is a hole, which takes no space.
func (d *Disk) Truncate(n *Node, size int64) error {
	return d.update(func() error { return d.truncate(n, size) })
}

func (d *Disk) truncate(n *Node, size int64) error {
	if size < 0 || size > maxSize {
		return syscall.EFBIG
	}
	if size <= n.attr.Size {
		n.space.cut(size)
	}
	for _, p := range []pages{n.dirty, n.stale, n.last.dirtyBefore} {
		p.cut(size)
	}
	for _, off := range []*int64{&n.floor, &n.last.start, &n.last.end, &n.last.sizeBefore} {
		*off = min(*off, size)
	}
	n.attr.Size, n.last.closed = size, true
	d.modified(n)
	return nil
}

// Allocate is fallocate, with its mode. It takes no space on the host.
func (d *Disk) Allocate(n *Node, mode uint32, off, length int64) error {
	const zeroing = unix.FALLOC_FL_PUNCH_HOLE | unix.FALLOC_FL_ZERO_RANGE
	return d.update(func() error {
		end, punches := off+length, mode&unix.FALLOC_FL_PUNCH_HOLE != 0
		switch {
		case mode&^(zeroing|unix.FALLOC_FL_KEEP_SIZE) != 0:
			return syscall.EOPNOTSUPP
		case !punches:
			if err := d.checkRoom(n, off, end); err != nil {
				return err
			}
		}
		if mode&zeroing != 0 {
			if err := d.zero(n, off, min(end, n.attr.Size)); err != nil {
				return err
			}
		}
		d.modified(n)
		if punches {
			n.space.remove(off, end)
			return nil
		}
		n.space.add(off, end)
		n.space.Reserved = max(n.space.Reserved, end)
		if mode&unix.FALLOC_FL_KEEP_SIZE != 0 || end <= n.attr.Size {
			return nil
		}
		return d.truncate(n, end)
	})
}

// zero clears a range of a file, and leaves its holes as they are.
func (d *Disk) zero(n *Node, off, end int64) error {
	var zeros page
	for _, e := range slices.Clone(n.space.Extents) {
		for at, stop := max(off, e[0]), min(end, e[1]); at < stop; at += pageSize {
			if err := d.write(n, zeros[:min(pageSize, stop-at)], at); err != nil {
				return err
			}
		}
	}
	return nil
}

// syncNode makes the data and attributes of n durable under whatever names it has or gets.
func (d *Disk) syncNode(n *Node) error {
	if _, ok := d.unsynced[n]; !ok {
		return nil
	}
	if n.attr.Type() == syscall.S_IFREG {
		if err := d.syncData(n); err != nil {
			return err
		}
	}
	n.synced, n.syncedXattrs, n.syncedSpace = n.attr, n.xattrs, n.space.clone()
	if n.isStored() {
		if err := errors.Join(d.storeXattrs(n), d.store.setAttr(n.storedPath(), n.attr)); err != nil {
			return err
		}
	}
	n.content = content{saved: n.saved, stale: n.stale, floor: n.attr.Size}
	delete(d.unsynced, n)
	return nil
}

func (d *Disk) syncData(n *Node) error {
	if n.isStored() {
		return d.store.rewrite(n.storedPath(), n.floor, n.dirty, n.attr.Size)
	}
	if n.saved == nil {
		n.saved = pages{}
	}
	n.saved.cut(n.floor)
	maps.Copy(n.saved, n.dirty)
	return nil
}
