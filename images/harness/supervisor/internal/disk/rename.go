//go:build linux

package disk

import (
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/aftershock/aftershock/internal/nodeapi"
)

// Rename is renameat2, with no flag, RENAME_NOREPLACE or RENAME_EXCHANGE. It is one step.
func (d *Disk) Rename(oldDir *Node, oldName string, newDir *Node, newName string, flags uint32) error {
	return d.update(func() error {
		from, to := entry{oldDir, oldName}, entry{newDir, newName}
		n, err := from.node()
		if err != nil {
			return err
		}
		if err := to.checkName(); err != nil {
			return err
		}
		other := newDir.children[newName]
		c := &change{
			node: n, from: from, to: to, report: nodeapi.Operation{Op: nodeapi.OpRename, Path: from.path(), To: to.path()},
		}
		switch exchange := flags == unix.RENAME_EXCHANGE; {
		case flags != 0 && flags != unix.RENAME_NOREPLACE && !exchange, n.contains(newDir):
			return syscall.EINVAL
		case other == nil && exchange:
			return syscall.ENOENT
		case other == nil:
		case flags == unix.RENAME_NOREPLACE:
			return syscall.EEXIST
		case other == n:
			return nil
		case exchange && other.contains(oldDir):
			return syscall.EINVAL
		case exchange:
			c.partner = other
		default:
			if err := other.checkRemovable(n.attr.IsDir()); err != nil {
				return err
			}
			c.victim = other
		}
		d.apply(c)
		return nil
	})
}

// contains reports whether dir is n or lies below it.
func (n *Node) contains(dir *Node) bool {
	for dir != n && !dir.isRoot() {
		dir = dir.names[0].dir
	}
	return dir == n
}
