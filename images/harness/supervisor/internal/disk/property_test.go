//go:build linux

package disk_test

import (
	"bytes"
	"flag"
	"maps"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/aftershock/aftershock/images/harness/supervisor/internal/disk"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// TestMain seeds the property tests. -rapid.seed=0 draws other cases each time.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// machine applies the same random operations to a disk and to the oracle.
type machine struct {
	dir    string
	disk   *disk.Disk
	root   *inode
	opened []*inode
	writes byte
	// written is the file of the last write.
	written *inode
	order   int
}

func TestPowerCutAgainstTheOracle(t *testing.T) {
	for keep, want := range map[nodeapi.Keep]outcome{
		nodeapi.KeepNothing: nothingKept, nodeapi.KeepNames: namesKept, nodeapi.KeepTorn: tornKept,
	} {
		t.Run(string(keep), rapid.MakeCheck(func(t *rapid.T) {
			dir, err := os.MkdirTemp("", "disk")
			require.NoError(t, err)
			defer os.RemoveAll(dir)
			m := &machine{dir: dir, root: newInode(nil, true)}
			m.boot(t)
			defer func() { require.NoError(t, m.disk.Close()) }()

			// Three rounds give trees deep enough for the rarer orders of renames.
			for range 3 {
				t.Repeat(map[string]func(*rapid.T){
					"create": m.create, "mkdir": m.mkdir, "link": m.link, "remove": m.remove, "rename": m.rename, "move": m.rename,
					"exchange": m.exchange,
					"write":    m.write, "truncate": m.truncate, "chmod": m.chmod, "fsync": m.fsync, "fsync-dir": m.fsyncDir,
					"open": m.open, "close": m.close, "": m.checkLive,
				})
				require.NoError(t, nothingKept.check(dir, m.root), "were the process killed now")
				if rapid.IntRange(0, 3).Draw(t, "reboot") == 3 {
					m.reboot(t)
				}
			}
			markLastWritten(m.root)
			_, err = m.disk.PowerCut(keep, rapid.Uint64().Draw(t, "seed"))
			require.NoError(t, err)
			require.NoError(t, want.check(dir, m.root))
		}))
	}
}

func (m *machine) boot(t *rapid.T) {
	var err error
	m.disk, err = disk.Open(m.dir)
	require.NoError(t, err)
	m.root.node, m.opened = m.disk.Root(), nil
	for _, dir := range m.root.walk() {
		for name, child := range dir.entries {
			child.node, err = m.disk.Lookup(dir.node, name)
			require.NoError(t, err)
			m.disk.Unpin(child.node)
		}
	}
}

func (m *machine) reboot(t *rapid.T) {
	require.NoError(t, m.disk.SyncAll())
	require.NoError(t, m.disk.Close())
	require.NoError(t, everythingKept.check(m.dir, m.root))
	for _, n := range m.root.walk() {
		n.sync()
	}
	m.boot(t)
}

func pick(t *rapid.T, from []*inode, isDir bool) *inode {
	from = slices.DeleteFunc(slices.Clone(from), func(n *inode) bool { return n.isDir() != isDir })
	if len(from) == 0 {
		t.Skip("nothing to pick")
	}
	return from[rapid.IntRange(0, len(from)-1).Draw(t, "index")]
}

func (m *machine) reachable() []*inode { return append(m.root.walk(), m.opened...) }

func (m *machine) pickEntry(t *rapid.T) (*inode, string) {
	return pick(t, m.root.walk(), true), rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "name")
}

func (m *machine) create(t *rapid.T) { m.add(t, syscall.S_IFREG) }
func (m *machine) mkdir(t *rapid.T)  { m.add(t, syscall.S_IFDIR) }

func (m *machine) add(t *rapid.T, kind uint32) {
	dir, name := m.pickEntry(t)
	node, err := m.disk.Create(dir.node, name, mine(kind))
	if dir.entries[name] != nil {
		require.ErrorIs(t, err, syscall.EEXIST)
		return
	}
	require.NoError(t, err)
	m.disk.Unpin(node)
	n := newInode(node, kind == syscall.S_IFDIR)
	n.bornIn, n.bornAs = dir, name
	dir.set(name, n)
}

func (m *machine) link(t *rapid.T) {
	n := pick(t, m.root.walk(), false)
	dir, name := m.pickEntry(t)
	err := m.disk.Link(n.node, dir.node, name)
	if dir.entries[name] != nil {
		require.ErrorIs(t, err, syscall.EEXIST)
		return
	}
	require.NoError(t, err)
	m.disk.Unpin(n.node)
	dir.set(name, n)
}

func (m *machine) remove(t *rapid.T) {
	dir, name := m.pickEntry(t)
	n := dir.entries[name]
	switch err := m.disk.Remove(dir.node, name, n != nil && n.isDir()); {
	case n == nil:
		require.ErrorIs(t, err, syscall.ENOENT)
	case len(n.entries) > 0:
		require.ErrorIs(t, err, syscall.ENOTEMPTY)
	default:
		require.NoError(t, err)
		dir.set(name, nil)
	}
}

func (m *machine) rename(t *rapid.T) {
	from, oldName := m.pickEntry(t)
	to, newName := m.pickEntry(t)
	n, victim := from.entries[oldName], to.entries[newName]
	switch err := m.disk.Rename(from.node, oldName, to.node, newName, 0); {
	case n != nil && n == victim:
		require.NoError(t, err)
	case n == nil, slices.Contains(n.walk(), to), victim != nil && (victim.isDir() != n.isDir() || len(victim.entries) > 0):
		require.Error(t, err)
	default:
		require.NoError(t, err)
		from.set(oldName, nil)
		to.set(newName, n)
		from.entangleWith(to)
	}
}

func (m *machine) exchange(t *rapid.T) {
	from, oldName := m.pickEntry(t)
	to, newName := m.pickEntry(t)
	a, b := from.entries[oldName], to.entries[newName]
	switch err := m.disk.Rename(from.node, oldName, to.node, newName, unix.RENAME_EXCHANGE); {
	case a != nil && a == b:
		require.NoError(t, err)
	case a == nil, b == nil, slices.Contains(a.walk(), to), slices.Contains(b.walk(), from):
		require.Error(t, err)
	default:
		require.NoError(t, err)
		from.set(oldName, b)
		to.set(newName, a)
		from.entangleWith(to)
	}
}

// offsets favours the edges of sectors and pages.
var offsets = rapid.OneOf(rapid.IntRange(0, 9000), rapid.SampledFrom([]int{0, 511, 512, 4095, 4096, 4097, 8192}))

func (m *machine) write(t *rapid.T) {
	n := pick(t, m.reachable(), false)
	m.writes++
	data, off := bytes.Repeat([]byte{m.writes}, 1+offsets.Draw(t, "length")), offsets.Draw(t, "offset")
	if rapid.Bool().Draw(t, "append") {
		off = len(n.data)
	}
	require.NoError(t, m.disk.Write(n.node, data, int64(off)))
	if n != m.written || off != n.to || n.beforeRun == nil || n.resized {
		n.from, n.beforeRun, n.resized = off, append([]byte{}, n.data...), false
	}
	m.order++
	n.write(data, off)
	m.written, n.to, n.order = n, off+len(data), m.order
}

func (m *machine) truncate(t *rapid.T) {
	n, size := pick(t, m.reachable(), false), offsets.Draw(t, "size")
	require.NoError(t, m.disk.Truncate(n.node, int64(size)))
	n.resize(size)
	n.beforeRun, n.resized = n.beforeRun[:min(size, len(n.beforeRun))], true
}

func (m *machine) chmod(t *rapid.T) {
	n := pick(t, m.reachable(), rapid.Bool().Draw(t, "directory"))
	n.mode = 0o700 | rapid.Uint32Range(0, 0o77).Draw(t, "mode")
	require.NoError(t, m.disk.SetAttr(n.node, disk.AttrChange{Mode: &n.mode}))
}

func (m *machine) fsync(t *rapid.T)    { m.sync(t, pick(t, m.reachable(), false)) }
func (m *machine) fsyncDir(t *rapid.T) { m.sync(t, pick(t, m.reachable(), true)) }

func (m *machine) sync(t *rapid.T, n *inode) {
	require.NoError(t, m.disk.Sync(n.node))
	n.sync()
}

func (m *machine) open(t *rapid.T) {
	if dir, name := m.pickEntry(t); dir.entries[name] != nil {
		_, err := m.disk.Lookup(dir.node, name)
		require.NoError(t, err)
		m.opened = append(m.opened, dir.entries[name])
	}
}

func (m *machine) close(t *rapid.T) {
	if len(m.opened) == 0 {
		t.Skip("nothing is open")
	}
	m.disk.Unpin(m.opened[0].node)
	m.opened = m.opened[1:]
}

// checkLive compares what the application would see.
func (m *machine) checkLive(t *rapid.T) {
	for _, n := range m.reachable() {
		if n.isDir() {
			var names []string
			for _, e := range m.disk.List(n.node) {
				names = append(names, e.Name)
			}
			require.Equal(t, slices.Sorted(maps.Keys(n.entries)), names)
			continue
		}
		buf := make([]byte, len(n.data)+1)
		count, err := m.disk.Read(n.node, buf, 0)
		require.NoError(t, err)
		require.True(t, bytes.Equal(n.data, buf[:count]), "content of %v", m.disk.Paths(n.node))
	}
}
