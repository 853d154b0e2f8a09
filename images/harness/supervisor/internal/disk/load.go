//go:build linux

package disk

import (
	"encoding/json"
	"maps"
	"syscall"
)

// loader builds the nodes of a backing directory.
type loader struct {
	*Disk
	// linked finds the other names of a file, and taken holds the inode numbers so far.
	linked map[fileID]*Node
	taken  map[uint64]bool
}

// load returns the node that is stored at path, under e. The root has no entry.
func (l loader) load(path string, e entry) (*Node, error) {
	attr, id, err := l.store.stat(path)
	if n := l.linked[id]; n != nil || err != nil {
		return n, err
	}
	var stored xattrs
	if attr.canHaveXattrs() {
		if stored, err = l.store.xattrs(path); err != nil {
			return nil, err
		}
	}
	var noted note
	_ = json.Unmarshal([]byte(stored[noteName]), &noted) // What came with the image has none.
	attr.Ino = l.number(e, noted.Ino)

	n := newNode(attr)
	n.storedXattrs, n.xattrs = stored, maps.Clone(stored)
	delete(n.xattrs, noteName)
	n.space = solid(attr.Size)
	assign(&n.space, noted.Space)
	n.syncedXattrs, n.syncedSpace = n.xattrs, n.space.clone()
	switch attr.Type() {
	case syscall.S_IFDIR:
		return n, l.loadChildren(path, n)
	case syscall.S_IFLNK:
		n.target, err = l.store.readlink(path)
	}
	// Whatever its count of links: fuse-overlayfs counts only the names that it has seen so far.
	l.linked[id] = n
	return n, err
}

// number returns the inode number that a node had in the last boot, or the next that is free.
func (l loader) number(e entry, ino uint64) uint64 {
	if e.dir == nil {
		ino = rootIno
	} else if ino == 0 {
		ino = derivedIno(e)
	}
	for l.taken[ino] {
		ino++
	}
	if l.taken[ino] = true; ino < firstDerivedIno {
		l.lastIno = max(l.lastIno, ino)
	}
	return ino
}

func (l loader) loadChildren(path string, dir *Node) error {
	names, err := l.store.list(path)
	if err != nil {
		return err
	}
	for _, name := range names {
		e := entry{dir, name}
		child, err := l.load(path+"/"+name, e)
		if err != nil {
			return err
		}
		dir.children[name] = child
		child.names, child.stored = append(child.names, e), append(child.stored, e)
	}
	return nil
}
