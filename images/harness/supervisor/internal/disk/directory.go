//go:build linux

package disk

import (
	"maps"
	"slices"
	"strings"
	"syscall"

	"github.com/aftershock/aftershock/internal/nodeapi"
)

// MaxName is the greatest length of a name in a directory.
const MaxName = 255

// Lookup returns the node that dir holds under name, pinned.
func (d *Disk) Lookup(dir *Node, name string) (*Node, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	n, err := entry{dir, name}.node()
	if err != nil {
		return nil, err
	}
	n.pins++
	return n, nil
}

// Find returns the node at a path below the root, pinned. It follows no link.
func (d *Disk) Find(path string) (*Node, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	n := d.root
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		var err error
		if n, err = (entry{n, name}).node(); err != nil {
			return nil, err
		}
	}
	n.pins++
	return n, nil
}

func (e entry) node() (*Node, error) {
	switch n := e.dir.children[e.name]; {
	case !e.dir.attr.IsDir():
		return nil, syscall.ENOTDIR
	case len(e.name) > MaxName:
		return nil, syscall.ENAMETOOLONG
	case n == nil:
		return nil, syscall.ENOENT
	default:
		return n, nil
	}
}

// checkName reports why e could not be given to a node, were it free.
func (e entry) checkName() error {
	switch {
	case !e.dir.attr.IsDir():
		return syscall.ENOTDIR
	case !e.dir.isLinked():
		return syscall.ENOENT
	case len(e.name) > MaxName:
		return syscall.ENAMETOOLONG
	case strings.HasPrefix(e.name, reservedStart):
		return syscall.EPERM
	}
	return nil
}

func (e entry) checkFree() error {
	if e.dir.children[e.name] != nil {
		return syscall.EEXIST
	}
	return e.checkName()
}

// DirEntry is one line of a directory's listing.
type DirEntry struct {
	Name string
	Attr Attr
}

// List returns the entries of dir by name.
func (d *Disk) List(dir *Node) []DirEntry {
	d.mu.Lock()
	defer d.mu.Unlock()
	entries := make([]DirEntry, 0, len(dir.children))
	for _, name := range dir.sortedNames() {
		entries = append(entries, DirEntry{name, dir.children[name].stat()})
	}
	return entries
}

func (n *Node) sortedNames() []string { return slices.Sorted(maps.Keys(n.children)) }

// Parent returns the directory that holds dir. The root, and a removed directory, are their own.
func (d *Disk) Parent(dir *Node) *Node {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(dir.names) == 0 {
		return dir
	}
	return dir.names[0].dir
}

// Spec describes a node to create.
type Spec struct {
	// Mode holds the type and the permissions. Devices are refused.
	Mode     uint32
	UID, GID uint32
	// Target is where a symbolic link points.
	Target string
}

// Op names the operation that creates such a node.
func (s Spec) Op() nodeapi.Op {
	switch s.Mode & syscall.S_IFMT {
	case syscall.S_IFDIR:
		return nodeapi.OpMkdir
	case syscall.S_IFLNK:
		return nodeapi.OpSymlink
	}
	return nodeapi.OpCreate
}

// Create makes a node of any type and returns it pinned. With no name, it is O_TMPFILE: the file is in no directory.
func (d *Disk) Create(dir *Node, name string, spec Spec) (*Node, error) {
	var n *Node
	err := d.update(func() error {
		e, now := entry{dir, name}, d.Now()
		attr := Attr{
			Mode: spec.Mode, UID: spec.UID, GID: spec.GID, Size: int64(len(spec.Target)),
			Atime: now, Mtime: now, Ctime: now,
		}
		switch err := e.checkFree(); {
		case err != nil:
			return err
		case attr.Type() == syscall.S_IFCHR || attr.Type() == syscall.S_IFBLK:
			return syscall.EPERM
		case attr.IsDir() && d.full:
			return syscall.ENOSPC
		}
		if dir.attr.Mode&syscall.S_ISGID != 0 {
			attr.GID = dir.attr.GID
			if attr.IsDir() {
				attr.Mode |= syscall.S_ISGID
			}
		}
		d.lastIno++
		attr.Ino = d.lastIno
		n = newNode(attr)
		n.target, n.pins = spec.Target, 1
		if name == "" {
			n.unnamed, n.lastPath = true, entry{dir, Unnamed}.path()
			return nil
		}
		d.apply(&change{node: n, to: e, isBirth: true, report: nodeapi.Operation{Op: spec.Op(), Path: e.path()}})
		return nil
	})
	return n, err
}

// Unnamed stands in a path for the name of a file that has never had one.
const Unnamed = "O_TMPFILE"

// Link gives n one more name, and pins it. The first name of an unnamed file counts as its creation.
func (d *Disk) Link(n, dir *Node, name string) error {
	return d.update(func() error {
		e := entry{dir, name}
		switch err := e.checkFree(); {
		case err != nil:
			return err
		case n.attr.IsDir():
			return syscall.EPERM
		case !n.isLinked() && !n.unnamed:
			return syscall.ENOENT
		}
		report := nodeapi.Operation{Op: nodeapi.OpLink, Path: n.path(), To: e.path()}
		d.apply(&change{node: n, to: e, isBirth: n.unnamed, report: report})
		n.pins, n.unnamed = n.pins+1, false
		return nil
	})
}

// Remove is rmdir if isDir is set, and otherwise unlink.
func (d *Disk) Remove(dir *Node, name string, isDir bool) error {
	return d.update(func() error { return d.remove(entry{dir, name}, isDir) })
}

func (d *Disk) remove(e entry, isDir bool) error {
	n, err := e.node()
	if err != nil {
		return err
	}
	if err := n.checkRemovable(isDir); err != nil {
		return err
	}
	op := nodeapi.OpUnlink
	if isDir {
		op = nodeapi.OpRmdir
	}
	d.apply(&change{victim: n, to: e, report: nodeapi.Operation{Op: op, Path: e.path()}})
	return nil
}

func (n *Node) checkRemovable(asDir bool) error {
	switch {
	case asDir && !n.attr.IsDir():
		return syscall.ENOTDIR
	case !asDir && n.attr.IsDir():
		return syscall.EISDIR
	case len(n.children) > 0:
		return syscall.ENOTEMPTY
	}
	return nil
}

// apply shows a valid change to the application, and adds it to the journal.
func (d *Disk) apply(c *change) {
	if c.victim != nil {
		c.victim.lastPath, c.victim.attr.Ctime = c.to.path(), d.Now()
		c.victim.names = without(c.victim.names, c.to)
		delete(c.to.dir.children, c.to.name)
		d.reclaim(c.victim)
	}
	if c.isRename() {
		c.node.names = without(c.node.names, c.from)
		delete(c.from.dir.children, c.from.name)
		d.modified(c.from.dir)
	}
	if c.partner != nil {
		c.partner.names = append(without(c.partner.names, c.to), c.from)
		c.partner.attr.Ctime = d.Now()
		c.from.dir.children[c.from.name] = c.partner
	}
	if c.addsName() {
		c.node.pendingNames++
	}
	if c.node != nil {
		c.node.names = append(c.node.names, c.to)
		c.node.attr.Ctime = d.Now()
		c.to.dir.children[c.to.name] = c.node
	}
	d.modified(c.to.dir)
	d.journal = append(d.journal, c)
}
