//go:build linux

// Package fusefs serves a disk to the kernel, passing each operation through the node's rules.
//
// The serving process must never touch the mount. Killed in such a call, it would
// wait for its own answer for ever, and its container could not be removed.
package fusefs

import (
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/aftershock/aftershock/images/harness/supervisor/internal/disk"
	"github.com/aftershock/aftershock/images/harness/supervisor/internal/proc"
	"github.com/aftershock/aftershock/images/harness/supervisor/internal/rules"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

const maxTransfer = 1 << 20

// Mount is a disk mounted over its own backing directory, until the process ends.
type Mount struct {
	// Name is the directory as it was declared, and Dir the same with no symbolic link in it.
	Name, Dir string
	Disk      *disk.Disk

	rules   *rules.Set
	log     *nodeapi.Journal
	server  *fuse.Server
	refused atomic.Int64

	// mu also guards the fileSystem's maps.
	mu sync.Mutex
	// mappable counts the handles through which each file can be written with mmap.
	mappable map[*disk.Node]int
}

// fileSystem is the face that a Mount shows to the kernel. Replies let the kernel
// cache no name and no attribute, so that it cannot hide tampering.
type fileSystem struct {
	fuse.RawFileSystem
	*Mount

	// known holds the nodes that the kernel can name, by inode number. Each has one pin.
	known      map[uint64]*knownNode
	listings   map[uint64][]fuse.DirEntry
	lastHandle uint64
}

type knownNode struct {
	node    *disk.Node
	lookups uint64
}

// New mounts a disk over dir, which holds its first contents.
func New(name, dir string, set *rules.Set, log *nodeapi.Journal) (*Mount, error) {
	d, err := disk.Open(dir)
	if err != nil {
		return nil, err
	}
	// go-fuse's own direct mount would let the application inherit the device.
	device, err := syscall.Open("/dev/fuse", syscall.O_RDWR|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("open /dev/fuse: %w: a node with a disk needs that device", err)
	}
	options := fmt.Sprintf("fd=%d,rootmode=%o,user_id=0,group_id=0,max_read=%d,allow_other,default_permissions",
		device, syscall.S_IFDIR, maxTransfer)
	if err := syscall.Mount("aftershock", dir, "fuse.aftershock", syscall.MS_NOSUID|syscall.MS_NODEV, options); err != nil {
		return nil, fmt.Errorf("mount %s: %w: a node with a disk needs SYS_ADMIN, and apparmor=unconfined where AppArmor is on", dir, err)
	}
	m := &Mount{Name: name, Dir: dir, Disk: d, rules: set, log: log, mappable: map[*disk.Node]int{}}
	fs := &fileSystem{
		RawFileSystem: fuse.NewDefaultRawFileSystem(),
		Mount:         m,
		known:         map[uint64]*knownNode{fuse.FUSE_ROOT_ID: {node: d.Root(), lookups: 1}},
		listings:      map[uint64][]fuse.DirEntry{},
	}
	m.server, err = fuse.NewServer(fs, fmt.Sprintf("/dev/fd/%d", device), &fuse.MountOptions{
		Name:                     "aftershock",
		MaxWrite:                 maxTransfer,
		MaxBackground:            64,
		DisableReadDirPlus:       true,
		DisableSplice:            true,
		ExplicitDataCacheControl: true,
		// A read then waits in its caller's thread, where a hold can tell that it was killed.
		SyncRead:             true,
		DisabledCapabilities: fuse.CAP_PASSTHROUGH,
	})
	if err != nil {
		return nil, fmt.Errorf("serve %s: %w", dir, err)
	}
	go m.server.Serve()
	return m, nil
}

// Fill makes the disk full.
func (m *Mount) Fill() { m.Disk.SetFull(true) }

// Free undoes Fill and returns how many operations it refused.
func (m *Mount) Free() int {
	m.Disk.SetFull(false)
	return int(m.refused.Swap(0))
}

// Tamper damages files, and makes the kernel forget what it had read of them.
func (m *Mount) Tamper(t nodeapi.Tamper) ([]nodeapi.DiskPath, error) {
	touched, err := m.Disk.Tamper(t)
	var paths []nodeapi.DiskPath
	for _, file := range touched {
		paths = append(paths, nodeapi.DiskPath{Disk: m.Name, Path: file.Path})
		if t.Action == nodeapi.Truncate {
			m.dropPages(file.Ino)
		}
	}
	return paths, err
}

// dropPages empties the kernel's cache of a file. That can wait on a page which a
// held operation has locked, so it is awaited only while nothing is held.
func (m *Mount) dropPages(ino uint64) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		m.server.InodeNotify(ino, 0, 0) // It fails only for a file of which the kernel has nothing.
	}()
	m.rules.AwaitUnlessHolding(done)
}

// do runs effect as the operation op, which rules may match on any of names.
func (fs *fileSystem) do(cancel <-chan struct{}, caller *fuse.InHeader, op nodeapi.Operation, names []string, effect func() error) fuse.Status {
	op.Disk, op.Path = fs.Name, names[0]
	tid := int(caller.Pid)
	request := rules.Request{Operation: op, Names: names, Interrupted: cancel, Doomed: func() bool { return proc.Doomed(tid) }}
	return status(fs.rules.Do(request, func() error {
		err := effect()
		if refusal(err) == syscall.ENOSPC {
			fs.refused.Add(1)
			fs.log.Add(nodeapi.Event{Kind: nodeapi.EventFailed, Operation: &op, Errno: nodeapi.ENOSPC})
		}
		return err
	}))
}

// refusal returns err if it is an answer meant for the application, which is never wrapped, and otherwise 0.
func refusal(err error) syscall.Errno {
	errno, _ := err.(syscall.Errno) //nolint:errorlint // A wrapped one is the backing directory's.
	return errno
}

func status(err error) fuse.Status {
	if err != nil && refusal(err) == 0 {
		slog.Error("the backing directory failed", "error", err)
		return fuse.EIO
	}
	return fuse.Status(refusal(err))
}
