//go:build linux

package fusefs

import (
	"maps"
	"slices"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/aftershock/aftershock/internal/nodeapi"
)

func (fs *fileSystem) GetXAttr(_ <-chan struct{}, in *fuse.InHeader, name string, dest []byte) (uint32, fuse.Status) {
	value, ok := fs.Disk.Xattrs(fs.node(in.NodeId))[name]
	if !ok {
		return 0, fuse.ENOATTR
	}
	return fill(dest, value)
}

func (fs *fileSystem) ListXAttr(_ <-chan struct{}, in *fuse.InHeader, dest []byte) (uint32, fuse.Status) {
	var list string
	for _, name := range slices.Sorted(maps.Keys(fs.Disk.Xattrs(fs.node(in.NodeId)))) {
		list += name + "\x00"
	}
	return fill(dest, list)
}

func fill(dest []byte, value string) (uint32, fuse.Status) {
	if copy(dest, value) < len(value) {
		return uint32(len(value)), fuse.ERANGE
	}
	return uint32(len(value)), fuse.OK
}

func (fs *fileSystem) SetXAttr(cancel <-chan struct{}, in *fuse.SetXAttrIn, name string, value []byte) fuse.Status {
	return fs.setXattr(cancel, &in.InHeader, name, new(string(value)), in.Flags)
}

func (fs *fileSystem) RemoveXAttr(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return fs.setXattr(cancel, in, name, nil, 0)
}

func (fs *fileSystem) setXattr(
	cancel <-chan struct{}, in *fuse.InHeader, name string, value *string, flags uint32,
) fuse.Status {
	n := fs.node(in.NodeId)
	return fs.do(cancel, in, nodeapi.Operation{Op: nodeapi.OpSetattr}, fs.Disk.Paths(n), func() error {
		return fs.Disk.SetXattr(n, name, value, flags)
	})
}
