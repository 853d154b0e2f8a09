//go:build linux

// Package nodefs reads a node's files as its application sees them. What is on
// a disk comes straight from the model, where no rule or hold is in the way.
package nodefs

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/aftershock/aftershock/images/harness/supervisor/internal/disk"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

const (
	largestRead = 64 << 20
	// mostLinks is how many symbolic links Linux follows in one path.
	mostLinks = 40
)

// View holds the disks by the directory, free of symbolic links, that each is mounted on.
type View map[string]*disk.Disk

// file is a node with its disk, or, with no disk, a path outside them all.
type file struct {
	path string
	attr disk.Attr
	disk *disk.Disk
	node *disk.Node
}

// open finds a path that has no symbolic link before its last element. The caller closes it.
func (v View) open(name string) (file, error) {
	for dir, d := range v {
		if rest, ok := strings.CutPrefix(name+"/", dir+"/"); ok {
			n, err := d.Find(rest)
			if err != nil {
				return file{}, &fs.PathError{Op: "open", Path: name, Err: err}
			}
			return file{path: name, attr: d.Stat(n), disk: d, node: n}, nil
		}
	}
	var st syscall.Stat_t
	if err := syscall.Lstat(name, &st); err != nil {
		return file{}, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return file{path: name, attr: disk.Attr{
		Mode: st.Mode, UID: st.Uid, GID: st.Gid, Size: st.Size, Mtime: time.Unix(st.Mtim.Unix()),
	}}, nil
}

func (f file) close() {
	if f.disk != nil {
		f.disk.Unpin(f.node)
	}
}

func (f file) readlink() (string, error) {
	if f.disk != nil {
		return f.disk.Readlink(f.node), nil
	}
	return os.Readlink(f.path)
}

func (f file) names() ([]string, error) {
	var names []string
	if f.disk != nil {
		for _, e := range f.disk.List(f.node) {
			names = append(names, e.Name)
		}
		return names, nil
	}
	entries, err := os.ReadDir(f.path)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names, err
}

// resolve opens name, following links itself, since the kernel could follow one into a mount.
func (v View) resolve(name string) (file, error) {
	if !path.IsAbs(name) {
		return file{}, fmt.Errorf("path %q must be absolute", name)
	}
	at, rest := "/", strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		f, err := v.open(path.Join(at, rest[0]))
		if err != nil {
			return file{}, err
		}
		f.close()
		if rest = rest[1:]; f.attr.Type() != syscall.S_IFLNK {
			at = f.path
			continue
		}
		if links++; links > mostLinks {
			return file{}, &fs.PathError{Op: "open", Path: name, Err: syscall.ELOOP}
		}
		target, err := f.readlink()
		if err != nil {
			return file{}, err
		}
		if rest = append(strings.Split(target, "/"), rest...); path.IsAbs(target) {
			at = "/"
		}
	}
	return v.open(at)
}

// ReadFile returns the content of a regular file.
func (v View) ReadFile(name string) ([]byte, error) {
	f, err := v.resolve(name)
	if err != nil {
		return nil, err
	}
	defer f.close()
	switch {
	case f.attr.Type() != syscall.S_IFREG:
		return nil, fmt.Errorf("%s is not a regular file", name)
	case f.attr.Size > largestRead:
		return nil, fmt.Errorf("%s has %d bytes, and at most %d can be read", name, f.attr.Size, largestRead)
	case f.disk == nil:
		return os.ReadFile(f.path)
	}
	data := make([]byte, f.attr.Size)
	n, err := f.disk.Read(f.node, data, 0)
	return data[:n], err
}

// List describes all that is below a directory, by path. It follows no link below it.
func (v View) List(name string) ([]nodeapi.File, error) {
	dir, err := v.resolve(name)
	if err != nil {
		return nil, err
	}
	defer dir.close()
	if !dir.attr.IsDir() {
		return nil, fmt.Errorf("%s is not a directory", name)
	}
	files, err := v.walk(dir, "")
	slices.SortFunc(files, func(a, b nodeapi.File) int { return cmp.Compare(a.Path, b.Path) })
	return files, err
}

func (v View) walk(dir file, prefix string) ([]nodeapi.File, error) {
	names, err := dir.names()
	if err != nil {
		return nil, err
	}
	var files []nodeapi.File
	for _, name := range names {
		f, err := v.open(path.Join(dir.path, name))
		if err == nil {
			files = append(files, describe(prefix+name, f.attr))
			if f.attr.IsDir() {
				var below []nodeapi.File
				below, err = v.walk(f, prefix+name+"/")
				files = append(files, below...)
			}
			f.close()
		}
		// The application may remove a file while we list.
		if err != nil && !os.IsNotExist(err) {
			return nil, err
		}
	}
	return files, nil
}

var modeTypes = map[uint32]fs.FileMode{
	syscall.S_IFDIR:  fs.ModeDir,
	syscall.S_IFLNK:  fs.ModeSymlink,
	syscall.S_IFIFO:  fs.ModeNamedPipe,
	syscall.S_IFSOCK: fs.ModeSocket,
	syscall.S_IFBLK:  fs.ModeDevice,
	syscall.S_IFCHR:  fs.ModeDevice | fs.ModeCharDevice,
}

func describe(name string, attr disk.Attr) nodeapi.File {
	return nodeapi.File{
		Path: name, Mode: modeTypes[attr.Type()] | fs.FileMode(attr.Mode).Perm(),
		Size: attr.Size, ModTime: attr.Mtime, UID: attr.UID, GID: attr.GID,
	}
}
