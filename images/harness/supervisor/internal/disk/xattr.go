//go:build linux

package disk

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"syscall"

	"github.com/pkg/xattr"
	"golang.org/x/sys/unix"
)

// xattrs are a node's extended attributes. A map is replaced, and never changed.
type xattrs map[string]string

const (
	userPrefix = "user."
	// noteName is the attribute, hidden from the application, that holds a note.
	noteName = userPrefix + "aftershock"
	// ext4 has one block for a node's attributes. These leave room in it for the note.
	xattrRoom, xattrOverhead, mostNotedExtents = 3000, 20, 16
)

// Xattrs returns the extended attributes of n, which the caller must not change.
func (d *Disk) Xattrs(n *Node) map[string]string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return n.xattrs
}

// SetXattr is setxattr, with its flags. A nil value removes the attribute.
func (d *Disk) SetXattr(n *Node, name string, value *string, flags uint32) error {
	return d.update(func() error {
		switch _, exists := n.xattrs[name]; {
		case !strings.HasPrefix(name, userPrefix) || !d.store.hasXattrs:
			return syscall.EOPNOTSUPP
		case name == userPrefix:
			return syscall.EINVAL
		case name == noteName:
			return syscall.EPERM
		case exists && flags&unix.XATTR_CREATE != 0:
			return syscall.EEXIST
		case !exists && (value == nil || flags&unix.XATTR_REPLACE != 0):
			return syscall.ENODATA
		}
		changed := xattrs{}
		maps.Copy(changed, n.xattrs)
		if delete(changed, name); value != nil {
			changed[name] = *value
		}
		used := 0
		for name, value := range changed {
			used += xattrOverhead + len(name) + len(value)
		}
		if value != nil && used > xattrRoom {
			return syscall.ENOSPC
		}
		n.xattrs, n.attr.Ctime = changed, d.Now()
		d.unsynced[n] = struct{}{}
		return nil
	})
}

// A note is what the next boot must know of a node and cannot learn from the backing directory.
type note struct {
	Ino uint64
	// Space is nil for a file with no hole and nothing reserved beyond its end.
	Space *space `json:",omitempty"`
}

// Nodes that the application makes are numbered from 2. One with no note, as from the
// image, gets a number from its place, at or above firstDerivedIno and within 31 bits.
const firstDerivedIno = 1 << 30

func derivedIno(e entry) uint64 {
	return firstDerivedIno + uint64(crc32.ChecksumIEEE(fmt.Appendf(nil, "%d/%s", e.dir.attr.Ino, e.name)))%firstDerivedIno
}

// canHaveXattrs reports whether Linux allows the attributes of users on such a node.
func (a Attr) canHaveXattrs() bool { return a.IsDir() || a.Type() == syscall.S_IFREG }

// backingXattrs returns the attributes that stand for the synced state of n.
func (n *Node) backingXattrs() xattrs {
	if !n.attr.canHaveXattrs() {
		return nil
	}
	note, s := note{Ino: n.attr.Ino}, n.syncedSpace
	if !n.attr.IsDir() && (s.Reserved > n.synced.Size || !slices.Equal(s.Extents, solid(n.synced.Size).Extents)) {
		if len(s.Extents) > mostNotedExtents {
			s = s.clone()
			s.add(s.Extents[mostNotedExtents-1][0], s.Extents[len(s.Extents)-1][1])
		}
		note.Space = &s
	}
	text, _ := json.Marshal(note) // Numbers always encode.
	all := xattrs{noteName: string(text)}
	maps.Copy(all, n.syncedXattrs)
	return all
}

// storeXattrs brings the attributes of a stored node up to date.
func (d *Disk) storeXattrs(n *Node) error {
	want := n.backingXattrs()
	if err := d.store.setXattrs(n.storedPath(), n.storedXattrs, want); err != nil {
		return err
	}
	n.storedXattrs = want
	return nil
}

// reach returns a path for the calls that take no directory's descriptor.
func (s *store) reach(path string) string {
	return fmt.Sprintf("/proc/self/fd/%d/%s", s.fd, s.at(path))
}

// xattrs returns the attributes of users that path has.
func (s *store) xattrs(path string) (xattrs, error) {
	if !s.hasXattrs {
		return nil, nil
	}
	names, err := xattr.LList(s.reach(path))
	all := xattrs{}
	for _, name := range names {
		if err == nil && strings.HasPrefix(name, userPrefix) {
			var value []byte
			value, err = xattr.LGet(s.reach(path), name)
			all[name] = string(value)
		}
	}
	return all, pathError("read the attributes of", path, err)
}

func (s *store) setXattrs(path string, have, want xattrs) (err error) {
	if !s.hasXattrs {
		return nil
	}
	for name := range have {
		if _, stays := want[name]; !stays {
			err = errors.Join(err, unix.Lremovexattr(s.reach(path), name))
		}
	}
	for name, value := range want {
		if old, had := have[name]; !had || old != value {
			err = errors.Join(err, unix.Lsetxattr(s.reach(path), name, []byte(value), 0))
		}
	}
	return pathError("set the attributes of", path, err)
}
