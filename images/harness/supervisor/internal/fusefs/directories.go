//go:build linux

package fusefs

import (
	"cmp"
	"path"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/aftershock/aftershock/images/harness/supervisor/internal/disk"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

func (fs *fileSystem) pathIn(dir *disk.Node, name string) string {
	return path.Join(fs.Disk.Paths(dir)[0], name)
}

func (fs *fileSystem) create(cancel <-chan struct{}, in *fuse.InHeader, name string, spec disk.Spec, out *fuse.EntryOut) fuse.Status {
	dir := fs.node(in.NodeId)
	spec.UID, spec.GID = in.Uid, in.Gid
	var n *disk.Node
	names := []string{fs.pathIn(dir, cmp.Or(name, disk.Unnamed))}
	code := fs.do(cancel, in, nodeapi.Operation{Op: spec.Op()}, names, func() (err error) {
		n, err = fs.Disk.Create(dir, name, spec)
		return err
	})
	return fs.answerWith(n, code, out)
}

// answerWith settles the pin of a node, if there is one, that an operation made.
func (fs *fileSystem) answerWith(n *disk.Node, code fuse.Status, out *fuse.EntryOut) fuse.Status {
	if code.Ok() {
		fs.introduce(n, out)
	} else if n != nil {
		fs.Disk.Unpin(n)
	}
	return code
}

func (fs *fileSystem) Create(cancel <-chan struct{}, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	code := fs.create(cancel, &in.InHeader, name, disk.Spec{Mode: syscall.S_IFREG | in.Mode}, &out.EntryOut)
	if code.Ok() {
		fs.opened(out.NodeId, in.Flags, &out.OpenOut)
	}
	return code
}

func (fs *fileSystem) Tmpfile(cancel <-chan struct{}, in *fuse.CreateIn, out *fuse.CreateOut) fuse.Status {
	return fs.Create(cancel, in, "", out)
}

func (fs *fileSystem) Mknod(cancel <-chan struct{}, in *fuse.MknodIn, name string, out *fuse.EntryOut) fuse.Status {
	return fs.create(cancel, &in.InHeader, name, disk.Spec{Mode: in.Mode}, out)
}

func (fs *fileSystem) Mkdir(cancel <-chan struct{}, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	return fs.create(cancel, &in.InHeader, name, disk.Spec{Mode: syscall.S_IFDIR | in.Mode}, out)
}

func (fs *fileSystem) Symlink(cancel <-chan struct{}, in *fuse.InHeader, target, name string, out *fuse.EntryOut) fuse.Status {
	return fs.create(cancel, in, name, disk.Spec{Mode: syscall.S_IFLNK | 0o777, Target: target}, out)
}

func (fs *fileSystem) Link(cancel <-chan struct{}, in *fuse.LinkIn, name string, out *fuse.EntryOut) fuse.Status {
	n, dir := fs.node(in.Oldnodeid), fs.node(in.NodeId)
	op := nodeapi.Operation{Op: nodeapi.OpLink, To: fs.pathIn(dir, name)}
	var linked *disk.Node
	code := fs.do(cancel, &in.InHeader, op, append(fs.Disk.Paths(n), op.To), func() error {
		err := fs.Disk.Link(n, dir, name)
		if err == nil {
			linked = n
		}
		return err
	})
	return fs.answerWith(linked, code, out)
}

func (fs *fileSystem) remove(cancel <-chan struct{}, in *fuse.InHeader, name string, op nodeapi.Op) fuse.Status {
	dir := fs.node(in.NodeId)
	return fs.do(cancel, in, nodeapi.Operation{Op: op}, []string{fs.pathIn(dir, name)}, func() error {
		return fs.Disk.Remove(dir, name, op == nodeapi.OpRmdir)
	})
}

func (fs *fileSystem) Unlink(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return fs.remove(cancel, in, name, nodeapi.OpUnlink)
}

func (fs *fileSystem) Rmdir(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return fs.remove(cancel, in, name, nodeapi.OpRmdir)
}

func (fs *fileSystem) Rename(cancel <-chan struct{}, in *fuse.RenameIn, oldName, newName string) fuse.Status {
	oldDir, newDir := fs.node(in.NodeId), fs.node(in.Newdir)
	op := nodeapi.Operation{Op: nodeapi.OpRename, To: fs.pathIn(newDir, newName)}
	return fs.do(cancel, &in.InHeader, op, []string{fs.pathIn(oldDir, oldName), op.To}, func() error {
		return fs.Disk.Rename(oldDir, oldName, newDir, newName, in.Flags)
	})
}

func (fs *fileSystem) FsyncDir(cancel <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	return fs.sync(cancel, in, nodeapi.OpFsyncDir)
}

func (fs *fileSystem) OpenDir(_ <-chan struct{}, _ *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.lastHandle++
	out.Fh = fs.lastHandle
	return fuse.OK
}

func (fs *fileSystem) ReleaseDir(in *fuse.ReleaseIn) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	delete(fs.listings, in.Fh)
}

// ReadDir serves one listing taken at the start, so that changes meanwhile make no entry skip or repeat.
func (fs *fileSystem) ReadDir(cancel <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	fs.mu.Lock()
	listing := fs.listings[in.Fh]
	fs.mu.Unlock()
	if in.Offset == 0 || listing == nil {
		dir := fs.node(in.NodeId)
		code := fs.do(cancel, &in.InHeader, nodeapi.Operation{Op: nodeapi.OpReadDir}, fs.Disk.Paths(dir), func() error {
			listing = fs.list(dir)
			return nil
		})
		if !code.Ok() {
			return code
		}
		fs.mu.Lock()
		fs.listings[in.Fh] = listing
		fs.mu.Unlock()
	}
	for _, e := range listing[min(in.Offset, uint64(len(listing))):] {
		if !out.AddDirEntry(e) {
			break
		}
	}
	return fuse.OK
}

func (fs *fileSystem) list(dir *disk.Node) []fuse.DirEntry {
	dots := []disk.DirEntry{{Name: ".", Attr: fs.Disk.Stat(dir)}, {Name: "..", Attr: fs.Disk.Stat(fs.Disk.Parent(dir))}}
	var listing []fuse.DirEntry
	for i, e := range append(dots, fs.Disk.List(dir)...) {
		listing = append(listing, fuse.DirEntry{Name: e.Name, Mode: e.Attr.Mode, Ino: e.Attr.Ino, Off: uint64(i + 1)})
	}
	return listing
}
