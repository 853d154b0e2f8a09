//go:build linux

package fusefs

import (
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/aftershock/aftershock/internal/nodeapi"
)

func noEffect() error { return nil }

// Open leaves the file in cached mode, in which mmap works on any kernel and an O_SYNC
// write is followed by an fsync. The kernel drops the cache, so the next read reaches the rules.
func (fs *fileSystem) Open(cancel <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	paths := fs.Disk.Paths(fs.node(in.NodeId))
	code := fs.do(cancel, &in.InHeader, nodeapi.Operation{Op: nodeapi.OpOpen}, paths, noEffect)
	if code.Ok() {
		fs.opened(in.NodeId, in.Flags, out)
	}
	return code
}

func (fs *fileSystem) Flush(cancel <-chan struct{}, in *fuse.FlushIn) fuse.Status {
	return fs.do(cancel, &in.InHeader, nodeapi.Operation{Op: nodeapi.OpClose}, fs.Disk.Paths(fs.node(in.NodeId)), noEffect)
}

func (fs *fileSystem) Read(cancel <-chan struct{}, in *fuse.ReadIn, buf []byte) (fuse.ReadResult, fuse.Status) {
	n := fs.node(in.NodeId)
	op := nodeapi.Operation{Op: nodeapi.OpRead, Offset: int64(in.Offset), Size: int64(in.Size)}
	var count int
	code := fs.do(cancel, &in.InHeader, op, fs.Disk.Paths(n), func() (err error) {
		count, err = fs.Disk.Read(n, buf[:in.Size], op.Offset)
		return err
	})
	return fuse.ReadResultData(buf[:count]), code
}

// Write also serves Writev: go-fuse falls back to it, since the default answers ENOSYS.
func (fs *fileSystem) Write(cancel <-chan struct{}, in *fuse.WriteIn, data []byte) (uint32, fuse.Status) {
	n := fs.node(in.NodeId)
	op := nodeapi.Operation{Op: nodeapi.OpWrite, Offset: int64(in.Offset), Size: int64(len(data))}
	code := fs.do(cancel, &in.InHeader, op, fs.Disk.Paths(n), func() error {
		if in.WriteFlags&fuse.WRITE_CACHE != 0 {
			return fs.Disk.WriteBack(n, data, op.Offset)
		}
		if in.Flags&syscall.O_APPEND == 0 {
			return fs.Disk.Write(n, data, op.Offset)
		}
		// The kernel appends at the size that it last saw, which tampering may have changed.
		at, err := fs.Disk.Append(n, data)
		if err == nil && at != op.Offset {
			go fs.dropPages(in.NodeId)
		}
		return err
	})
	return uint32(len(data)), code
}

func (fs *fileSystem) Fallocate(cancel <-chan struct{}, in *fuse.FallocateIn) fuse.Status {
	n := fs.node(in.NodeId)
	op := nodeapi.Operation{Op: nodeapi.OpAllocate, Offset: int64(in.Offset), Size: int64(in.Length)}
	return fs.do(cancel, &in.InHeader, op, fs.Disk.Paths(n), func() error {
		return fs.Disk.Allocate(n, in.Mode, op.Offset, op.Size)
	})
}

func (fs *fileSystem) Fsync(cancel <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	return fs.sync(cancel, in, nodeapi.OpFsync)
}

func (fs *fileSystem) sync(cancel <-chan struct{}, in *fuse.FsyncIn, op nodeapi.Op) fuse.Status {
	n := fs.node(in.NodeId)
	code := fs.do(cancel, &in.InHeader, nodeapi.Operation{Op: op}, fs.Disk.Paths(n), func() error {
		return fs.Disk.Sync(n)
	})
	if code == fuse.EIO {
		fs.Disk.FailSync(n)
	}
	return code
}
