//go:build linux

package fusefs

import (
	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/aftershock/aftershock/images/harness/supervisor/internal/disk"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

func (fs *fileSystem) node(id uint64) *disk.Node {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.known[id].node
}

// introduce takes over the pin of n and describes n to the kernel.
func (fs *fileSystem) introduce(n *disk.Node, out *fuse.EntryOut) {
	fs.describe(n, &out.Attr)
	out.NodeId = out.Ino
	fs.mu.Lock()
	known, was := fs.known[out.Ino]
	if !was {
		known = &knownNode{node: n}
		fs.known[out.Ino] = known
	}
	known.lookups++
	fs.mu.Unlock()
	if was {
		fs.Disk.Unpin(n)
	}
}

func (fs *fileSystem) Forget(id, lookups uint64) {
	fs.mu.Lock()
	known := fs.known[id]
	forgotten := known != nil && id != fuse.FUSE_ROOT_ID && known.lookups <= lookups
	if forgotten {
		delete(fs.known, id)
	} else if known != nil {
		known.lookups -= lookups
	}
	fs.mu.Unlock()
	if forgotten {
		fs.Disk.Unpin(known.node)
	}
}

func (fs *fileSystem) describe(n *disk.Node, out *fuse.Attr) {
	attr := fs.Disk.Stat(n)
	*out = fuse.Attr{
		Ino: attr.Ino, Mode: attr.Mode, Nlink: attr.Links, Owner: fuse.Owner{Uid: attr.UID, Gid: attr.GID},
		Size: uint64(attr.Size), Blocks: uint64(attr.Allocated) / 512, Blksize: 4096,
	}
	out.SetTimes(&attr.Atime, &attr.Mtime, &attr.Ctime)
}

func (fs *fileSystem) Lookup(_ <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	n, err := fs.Disk.Lookup(fs.node(in.NodeId), name)
	if err == nil {
		fs.introduce(n, out)
	}
	return status(err)
}

func (fs *fileSystem) GetAttr(_ <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	fs.describe(fs.node(in.NodeId), &out.Attr)
	return fuse.OK
}

func (fs *fileSystem) SetAttr(cancel <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	n := fs.node(in.NodeId)
	op := nodeapi.Operation{Op: nodeapi.OpSetattr}
	size, resize := in.GetSize()
	if resize {
		op = nodeapi.Operation{Op: nodeapi.OpTruncate, Size: int64(size)}
	}
	code := fs.do(cancel, &in.InHeader, op, fs.Disk.Paths(n), func() error {
		if resize {
			if err := fs.Disk.Truncate(n, op.Size); err != nil {
				return err
			}
		}
		change := disk.AttrChange{
			Mode: given(in.GetMode()), UID: given(in.GetUID()), GID: given(in.GetGID()),
			Atime: given(in.GetATime()), Mtime: given(in.GetMTime()),
		}
		if in.Valid&fuse.FATTR_ATIME_NOW != 0 {
			change.Atime = new(fs.Disk.Now())
		}
		if in.Valid&fuse.FATTR_MTIME_NOW != 0 {
			change.Mtime = new(fs.Disk.Now())
		}
		return fs.Disk.SetAttr(n, change)
	})
	fs.describe(n, &out.Attr)
	return code
}

func given[T any](value T, ok bool) *T {
	if !ok {
		return nil
	}
	return &value
}

func (fs *fileSystem) Readlink(_ <-chan struct{}, in *fuse.InHeader) ([]byte, fuse.Status) {
	return []byte(fs.Disk.Readlink(fs.node(in.NodeId))), fuse.OK
}

func (fs *fileSystem) StatFs(_ <-chan struct{}, _ *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	st, err := fs.Disk.Statfs()
	out.FromStatfsT(&st)
	out.NameLen = disk.MaxName
	return status(err)
}
