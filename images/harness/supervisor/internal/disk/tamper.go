//go:build linux

package disk

import (
	"syscall"

	"github.com/aftershock/aftershock/internal/nodeapi"
)

// Touched is a file that Tamper damaged.
type Touched struct {
	Path string
	Ino  uint64
}

// Tamper damages the files that match, durably: the name and content of each
// are synced as the damage left them. A file with two names is damaged once.
func (d *Disk) Tamper(t nodeapi.Tamper) ([]Touched, error) {
	var touched []Touched
	err := d.update(func() error {
		seen := map[*Node]bool{}
		for _, e := range matching(d.root, t.Path, t.Action == nodeapi.Remove, false) {
			n := e.dir.children[e.name]
			if t.Action != nodeapi.Remove && (seen[n] || !n.canSuffer(t)) {
				continue
			}
			seen[n] = true
			touched = append(touched, Touched{e.path(), n.attr.Ino})
			if err := d.damage(e, n, t); err != nil {
				return err
			}
		}
		return nil
	})
	return touched, err
}

// matching lists the entries below dir that fit glob, each directory after its
// contents. With recursive set, all that is inside a match fits too.
func matching(dir *Node, glob nodeapi.Glob, recursive, inside bool) []entry {
	var found []entry
	for _, name := range dir.sortedNames() {
		e := entry{dir, name}
		fits := inside || glob.Match(e.path())
		found = append(found, matching(dir.children[name], glob, recursive, fits && recursive)...)
		if fits {
			found = append(found, e)
		}
	}
	return found
}

func (n *Node) canSuffer(t nodeapi.Tamper) bool {
	return n.attr.Type() == syscall.S_IFREG && (t.Action == nodeapi.Age || n.attr.Size > max(t.Size, 0))
}

func (d *Disk) damage(e entry, n *Node, t nodeapi.Tamper) error {
	var err error
	switch t.Action {
	case nodeapi.Remove:
		if err := d.remove(e, n.attr.IsDir()); err != nil {
			return err
		}
		return d.commit(pathTo(e))
	case nodeapi.Truncate:
		size := t.Size
		if size < 0 {
			size = max(0, n.attr.Size+size)
		}
		err = d.truncate(n, size)
	case nodeapi.Age:
		n.attr.Atime, n.attr.Mtime = n.attr.Atime.Add(-t.By), n.attr.Mtime.Add(-t.By)
		d.unsynced[n] = struct{}{}
	}
	if err == nil {
		err = d.syncNode(n)
	}
	if err == nil {
		err = d.commit(pathTo(e))
	}
	return err
}
