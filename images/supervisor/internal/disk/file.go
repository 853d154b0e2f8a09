//go:build linux

package disk

import (
	"maps"
	"syscall"
)

// maxSize is the largest file, as on ext4.
const maxSize = 1<<44 - pageSize

// content is a regular file's data: what was synced, up to floor, with dirty laid over it.
type content struct {
	// saved is the synced data while the file has no name in the backing directory.
	saved pages
	dirty pages
	// floor is the least size that the file has had since it was synced.
	floor int64
	// written counts the bytes written since then.
	written int64
	// lastWrite is the newest run of adjoining writes. It counts as one write,
	// since the kernel splits a call into several.
	lastWrite struct{ start, end int64 }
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
	n.dirty.overlay(buf, off)
	return nil
}

// Write puts data at off.
func (d *Disk) Write(n *Node, data []byte, off int64) error {
	return d.update(func() error { return d.write(n, data, off) })
}

// Append puts data at the end of the file, and returns where that was.
func (d *Disk) Append(n *Node, data []byte) (int64, error) {
	var off int64
	err := d.update(func() error {
		off = n.attr.Size
		return d.write(n, data, off)
	})
	return off, err
}

func (d *Disk) checkGrowth(n *Node, size int64) error {
	switch {
	case size < 0 || size > maxSize:
		return syscall.EFBIG
	case size > n.attr.Size && d.full:
		return syscall.ENOSPC
	}
	return nil
}

func (d *Disk) write(n *Node, data []byte, off int64) error {
	if len(data) == 0 {
		return nil
	}
	end := off + int64(len(data))
	if err := d.checkGrowth(n, end); err != nil {
		return err
	}
	if n.dirty == nil {
		n.dirty = pages{}
	}
	for at := off; at < end; {
		index := at / pageSize
		p := n.dirty[index]
		if p == nil {
			p = new(page)
			if at%pageSize != 0 || end-at < pageSize {
				if err := d.read(n, p[:], index*pageSize); err != nil {
					return err
				}
			}
			n.dirty[index] = p
		}
		at += int64(copy(p[at%pageSize:], data[at-off:]))
	}
	if off != n.lastWrite.end {
		n.lastWrite.start = off
	}
	n.lastWrite.end = end
	n.written += int64(len(data))
	n.attr.Size = max(n.attr.Size, end)
	d.modified(n)
	return nil
}

// Truncate sets the length of a file.
func (d *Disk) Truncate(n *Node, size int64) error {
	return d.update(func() error { return d.truncate(n, size) })
}

func (d *Disk) truncate(n *Node, size int64) error {
	if err := d.checkGrowth(n, size); err != nil {
		return err
	}
	n.dirty.cut(size)
	n.floor = min(n.floor, size)
	n.lastWrite.start, n.lastWrite.end = min(n.lastWrite.start, size), min(n.lastWrite.end, size)
	n.attr.Size = size
	d.modified(n)
	return nil
}

// Allocate is fallocate: it extends the file to cover the range unless keepSize
// is set, and clears the range if zero is set. It takes no space on the host.
func (d *Disk) Allocate(n *Node, off, length int64, keepSize, zero bool) error {
	return d.update(func() error {
		end := off + length
		if punchesHole := keepSize && zero; !punchesHole {
			if err := d.checkGrowth(n, end); err != nil {
				return err
			}
		}
		var zeros page
		for at, stop := off, min(end, n.attr.Size); zero && at < stop; at += pageSize {
			if err := d.write(n, zeros[:min(pageSize, stop-at)], at); err != nil {
				return err
			}
		}
		if keepSize || end <= n.attr.Size {
			return nil
		}
		return d.truncate(n, end)
	})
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
	if n.isStored() {
		if err := d.store.setAttr(n.storedPath(), n.attr); err != nil {
			return err
		}
	}
	n.synced = n.attr
	n.content = content{saved: n.saved, floor: n.attr.Size}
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
