//go:build linux

package disk

import (
	"path"
	"slices"
	"syscall"
	"time"
)

// Attr is what stat reports.
type Attr struct {
	Ino uint64
	// Mode holds the type and the permissions, as st_mode does.
	Mode     uint32
	UID, GID uint32
	Links    uint32
	Size     int64
	// Allocated is how many bytes of the disk a file takes.
	Allocated           int64
	Atime, Mtime, Ctime time.Time
}

// Type returns the S_IFMT bits of the mode.
func (a Attr) Type() uint32 { return a.Mode & syscall.S_IFMT }

// IsDir reports whether a describes a directory.
func (a Attr) IsDir() bool { return a.Type() == syscall.S_IFDIR }

// Node is an inode. Only its Disk's methods can use it.
type Node struct {
	// attr is what the application sees, and synced what it last made durable.
	attr, synced Attr
	children     map[string]*Node
	target       string
	content
	space, syncedSpace space
	// storedXattrs are those in the backing directory, the note among them.
	xattrs, syncedXattrs, storedXattrs xattrs

	// names are the entries that the application sees, and stored those in the backing directory.
	names, stored []entry
	// lastPath stands in for the name of a file that is open but unlinked.
	lastPath string
	// unnamed is set from the making of a file with O_TMPFILE until its first link.
	unnamed bool
	pins    int
	// pendingNames counts the creation and the hard links of this node that are still in the journal.
	pendingNames int
}

// entry is a name in a directory.
type entry struct {
	dir  *Node
	name string
}

func (e entry) path() string       { return path.Join(e.dir.path(), e.name) }
func (e entry) storedPath() string { return path.Join(e.dir.storedPath(), e.name) }

func without(entries []entry, e entry) []entry {
	return slices.DeleteFunc(entries, func(other entry) bool { return other == e })
}

const rootIno = 1

func newNode(attr Attr) *Node {
	n := &Node{attr: attr, synced: attr, lastPath: "."}
	n.floor = attr.Size
	if attr.IsDir() {
		n.children = map[string]*Node{}
	}
	return n
}

func (n *Node) isRoot() bool   { return n.attr.Ino == rootIno }
func (n *Node) isLinked() bool { return len(n.names) > 0 || n.isRoot() }
func (n *Node) isStored() bool { return len(n.stored) > 0 || n.isRoot() }

func (n *Node) path() string {
	if len(n.names) == 0 {
		return n.lastPath
	}
	return n.names[0].path()
}

func (n *Node) storedPath() string {
	if n.isRoot() {
		return "."
	}
	return n.stored[0].storedPath()
}

func (n *Node) stat() Attr {
	attr := n.attr
	attr.Links, attr.Allocated = uint32(len(n.names)), n.space.bytes()
	if n.isRoot() {
		attr.Links = 1
	}
	return attr
}

// Stat returns the attributes of n. A directory has one link, as on btrfs.
func (d *Disk) Stat(n *Node) Attr {
	d.mu.Lock()
	defer d.mu.Unlock()
	return n.stat()
}

// Paths returns every name of n relative to the disk, or its last one if it has none left.
func (d *Disk) Paths(n *Node) []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	paths := []string{n.path()}
	for i := 1; i < len(n.names); i++ {
		paths = append(paths, n.names[i].path())
	}
	return paths
}

// Readlink returns the target of a symbolic link.
func (d *Disk) Readlink(n *Node) string { return n.target }

// Unpin gives back one of the pins with which Lookup, Find, Create and Link return a
// node. A pinned file keeps its content after it has lost its last name.
func (d *Disk) Unpin(n *Node) {
	d.mu.Lock()
	defer d.mu.Unlock()
	n.pins--
	d.reclaim(n)
}

// reclaim drops the unsynced data of a node that nothing can reach any more.
func (d *Disk) reclaim(n *Node) {
	if n.pins == 0 && !n.isLinked() {
		n.dirty, n.stale, n.last = nil, nil, lastWrite{}
		delete(d.unsynced, n)
	}
}

// AttrChange lists the attributes to set. A nil field is left as it is.
type AttrChange struct {
	Mode, UID, GID *uint32
	Atime, Mtime   *time.Time
}

// SetAttr changes the permissions, the owner or the times of n.
func (d *Disk) SetAttr(n *Node, c AttrChange) error {
	return d.update(func() error {
		if c.Mode != nil {
			n.attr.Mode = n.attr.Type() | *c.Mode&^syscall.S_IFMT
		}
		assign(&n.attr.UID, c.UID)
		assign(&n.attr.GID, c.GID)
		assign(&n.attr.Atime, c.Atime)
		assign(&n.attr.Mtime, c.Mtime)
		n.attr.Ctime = d.Now()
		d.unsynced[n] = struct{}{}
		return nil
	})
}

func assign[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}
