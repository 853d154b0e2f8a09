//go:build linux

// Package disk models a file system that can lose power. A backing directory
// holds exactly what has been synced, and everything else lives in memory, so
// the death of this process is a power cut. docs/disks.md states the model.
//
// A refusal that POSIX defines is a bare syscall.Errno. Any other error is a
// failure of the backing directory. Permissions are the caller's to check.
package disk

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// Disk is one file system. It is safe for concurrent use.
type Disk struct {
	store *store
	root  *Node
	// skew is how far the node's wall clock is ahead of the machine's.
	skew atomic.Int64

	mu      sync.Mutex
	lastIno uint64
	// journal holds, oldest first, the changes to directories that are not yet stored.
	journal []*change
	// unsynced holds the nodes whose data or attributes differ from the synced ones.
	unsynced map[*Node]struct{}
	// stale holds the files whose sync has failed.
	stale map[*Node]struct{}
	// writes counts the writes to all files, which gives them an order.
	writes uint64
	full   bool
	frozen bool
}

// Open takes over the directory dir, with all that it holds. It keeps its hold
// on that directory even when something is later mounted over the path.
func Open(dir string) (*Disk, error) {
	s, err := openStore(dir)
	if err != nil {
		return nil, err
	}
	d := &Disk{store: s, unsynced: map[*Node]struct{}{}, stale: map[*Node]struct{}{}}
	if d.root, err = (loader{d, map[fileID]*Node{}, map[uint64]bool{}}).load(".", entry{}); err != nil {
		_ = s.close() // The first error is the one to tell.
		return nil, fmt.Errorf("read %s: %w", dir, err)
	}
	return d, nil
}

// Close lets go of the backing directory and syncs nothing.
func (d *Disk) Close() error { return d.store.close() }

// Root returns the top directory, whose inode number is 1.
func (d *Disk) Root() *Node { return d.root }

// Now returns the time that a change gets.
func (d *Disk) Now() time.Time { return time.Now().Add(time.Duration(d.skew.Load())) }

// SetSkew makes Now follow a clock that is so far ahead of the machine's.
func (d *Disk) SetSkew(ahead time.Duration) { d.skew.Store(int64(ahead)) }

// SetFull decides whether a write that needs space, or making a directory gives ENOSPC.
func (d *Disk) SetFull(full bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.full = full
}

// Statfs reports the space of the backing directory, with none free on a full disk.
func (d *Disk) Statfs() (syscall.Statfs_t, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var st syscall.Statfs_t
	if err := syscall.Fstatfs(d.store.fd, &st); err != nil {
		return st, fmt.Errorf("statfs: %w", err)
	}
	if d.full {
		st.Bfree, st.Bavail = 0, 0
	}
	return st, nil
}

// Sync is fsync. It makes durable a file's data or a directory's entries, the
// attributes, and the creation of n, but no rename or link of n. POSIX does not
// promise the creation, but Linux's file systems all store it, and etcd, for one, relies on that.
func (d *Disk) Sync(n *Node) error {
	return d.update(func() error {
		if n.attr.IsDir() || n.pendingNames > 0 {
			if err := d.commit(fsyncOf(n)); err != nil {
				return err
			}
		}
		return d.syncNode(n)
	})
}

// SyncAll makes everything durable.
func (d *Disk) SyncAll() error { return d.update(d.syncAll) }

// UnsyncedPaths returns the paths of all that SyncAll would store, with repeats.
func (d *Disk) UnsyncedPaths() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	var paths []string
	for _, c := range d.journal {
		for _, e := range c.entries() {
			paths = append(paths, e.path())
		}
	}
	for n := range d.unsynced {
		paths = append(paths, n.path())
	}
	return paths
}

func (d *Disk) syncAll() error {
	if err := d.commit(everything()); err != nil {
		return err
	}
	for _, n := range slices.Collect(maps.Keys(d.unsynced)) {
		if err := d.syncNode(n); err != nil {
			return err
		}
	}
	return nil
}

// update runs a change under the lock, unless the power is off.
func (d *Disk) update(change func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.frozen {
		return syscall.EIO
	}
	return change()
}

// modified notes that the content of n has changed.
func (d *Disk) modified(n *Node) {
	n.attr.Mtime = d.Now()
	n.attr.Ctime = n.attr.Mtime
	d.unsynced[n] = struct{}{}
}
