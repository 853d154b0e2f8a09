//go:build linux

package disk_test

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/aftershock/aftershock/images/harness/supervisor/internal/disk"
)

// inode is the oracle's idea of a file or directory: plain copies, with no journal, pages or backing store.
type inode struct {
	node *disk.Node

	data, syncedData []byte
	mode, syncedMode uint32
	// shortest is the least length since the last sync, and [from, to) the last run of writes.
	shortest, from, to int
	// beforeRun is the content before that run, and order its place among all writes, or 0.
	beforeRun []byte
	order     int
	// resized is set by a truncation since then, and isLast if no file has a later unsynced write.
	resized, isLast bool

	// entries is nil for a file.
	entries map[string]*inode
	// since lists what each name has stood for since the last sync, starting with what it was then.
	since map[string][]*inode
	// bornIn is the directory that has yet to sync the making of this inode, under the name bornAs.
	bornIn *inode
	bornAs string
	// entangled is set when syncing something else may store some of this one's changes.
	entangled bool
}

func newInode(node *disk.Node, isDir bool) *inode {
	n := &inode{node: node, mode: 0o700, syncedMode: 0o700}
	if isDir {
		n.entries, n.since = map[string]*inode{}, map[string][]*inode{}
	}
	return n
}

func (n *inode) isDir() bool { return n.entries != nil }

// set makes name stand for child, or for nothing if that is nil.
func (n *inode) set(name string, child *inode) {
	if n.since[name] == nil {
		n.since[name] = []*inode{nil}
	}
	n.since[name] = append(n.since[name], child)
	if n.entries[name] = child; child == nil {
		delete(n.entries, name)
	}
}

func (n *inode) resize(size int) {
	n.data = append(n.data[:min(size, len(n.data))], make([]byte, max(0, size-len(n.data)))...)
	n.shortest, n.from, n.to = min(n.shortest, size), min(n.from, size), min(n.to, size)
}

func (n *inode) write(data []byte, off int) {
	n.resize(max(len(n.data), off+len(data)))
	copy(n.data[off:], data)
}

// entangleWith notes that a name has moved between two directories.
func (n *inode) entangleWith(other *inode) {
	if n != other {
		n.entangled, other.entangled = true, true
		n.entangleAncestors()
		other.entangleAncestors()
	}
}

// entangleAncestors allows the making of n to be stored ahead of its parent's sync.
func (n *inode) entangleAncestors() {
	for above := n.bornIn; above != nil; above = above.bornIn {
		above.entangled = true
	}
}

// storeBirth rules out all that came before n under its first name, and likewise for the directories above.
func (n *inode) storeBirth() {
	dir := n.bornIn
	if dir == nil {
		return
	}
	history := dir.since[n.bornAs]
	birth := slices.Index(history, n)
	// Whatever freed the name is stored too, and a rename has a second name.
	dir.entangled = dir.entangled || birth > 1
	for _, earlier := range history[:birth+1] {
		if earlier != nil && earlier.bornIn == dir && earlier.bornAs == n.bornAs {
			earlier.bornIn = nil
		}
	}
	dir.since[n.bornAs] = history[birth:]
	dir.storeBirth()
}

func (n *inode) sync() {
	n.syncedData, n.syncedMode = bytes.Clone(n.data), n.mode
	n.shortest, n.from, n.to = len(n.data), 0, 0
	n.beforeRun, n.order = nil, 0
	n.storeBirth()
	for name, history := range n.since {
		for _, child := range history {
			if child != nil && child.bornIn == n {
				child.bornIn = nil
			}
		}
		n.since[name] = []*inode{n.entries[name]}
	}
	n.entangled = false
}

// walk lists n and all below it, a file once for each name.
func (n *inode) walk() []*inode {
	all := []*inode{n}
	for _, name := range slices.Sorted(maps.Keys(n.entries)) {
		all = append(all, n.entries[name].walk()...)
	}
	return all
}

// outcome says what a power cut may leave of an inode.
type outcome struct {
	mode func(*inode) uint32
	data func(n *inode, got []byte) bool
	// names lists what a name may stand for.
	names func(dir *inode, name string) []*inode
}

func currentMode(n *inode) uint32                  { return n.mode }
func currentName(dir *inode, name string) []*inode { return []*inode{dir.entries[name]} }

var (
	everythingKept = outcome{currentMode, func(n *inode, got []byte) bool { return bytes.Equal(got, n.data) }, currentName}
	namesKept      = outcome{currentMode, func(n *inode, got []byte) bool { return bytes.Equal(got, n.syncedData[:n.shortest]) }, currentName}
	tornKept       = outcome{currentMode, isTorn, currentName}
	nothingKept    = outcome{
		func(n *inode) uint32 { return n.syncedMode },
		func(n *inode, got []byte) bool { return bytes.Equal(got, n.syncedData) },
		func(dir *inode, name string) []*inode {
			history := dir.since[name]
			if history == nil {
				return []*inode{nil}
			} else if dir.entangled {
				return history
			}
			return history[:1]
		},
	}
)

func markLastWritten(root *inode) {
	slices.MaxFunc(root.walk(), func(a, b *inode) int { return cmp.Compare(a.order, b.order) }).isLast = true
}

// isTorn reports whether got has every write to n, but for the end of the last one to any file.
func isTorn(n *inode, got []byte) bool {
	if !n.isLast || n.from == n.to {
		return bytes.Equal(got, n.data)
	}
	torn := func(cut int) bool {
		want := &inode{data: bytes.Clone(n.beforeRun)}
		if cut > n.from {
			want.write(n.data[n.from:cut], n.from)
		}
		return bytes.Equal(got, want.data)
	}
	for cut := (n.from/512 + 1) * 512; cut < min(n.to, len(n.beforeRun)); cut += 512 {
		if torn(cut) {
			return true
		}
	}
	growsAndTears := n.from >= len(n.beforeRun) && n.to-n.from > 1
	return !growsAndTears && torn(n.from) || n.from < len(got) && len(got) < n.to && torn(len(got))
}

// check reports how the real file or tree at path differs from all that n may have become.
func (o outcome) check(path string, n *inode) error {
	info, err := os.Lstat(path)
	switch {
	case n == nil && os.IsNotExist(err):
		return nil
	case err != nil:
		return err
	case n == nil:
		return fmt.Errorf("%s should not exist", path)
	case info.IsDir() != n.isDir() || uint32(info.Mode().Perm()) != o.mode(n):
		return fmt.Errorf("%s has the wrong mode %v", path, info.Mode())
	case !n.isDir():
		got, err := os.ReadFile(path)
		if err == nil && !o.data(n, got) {
			return fmt.Errorf("%s has the wrong content, of %d bytes", path, len(got))
		}
		return err
	}
	present, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(n.since))
	for _, e := range present {
		if n.since[e.Name()] == nil {
			names = append(names, e.Name())
		}
	}
	for _, name := range names {
		if !slices.ContainsFunc(o.names(n, name), func(child *inode) bool {
			err = o.check(filepath.Join(path, name), child)
			return err == nil
		}) {
			return err
		}
	}
	return nil
}
