package store

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"testing/fstest"
)

// inode is a file or a directory, as it is now and as a power cut would leave it.
type inode struct {
	data, syncedData   []byte
	names, syncedNames map[string]*inode
}

func newDir() *inode { return &inode{names: map[string]*inode{}, syncedNames: map[string]*inode{}} }

func (n *inode) describe() *fstest.MapFile {
	if n.names != nil {
		return &fstest.MapFile{Mode: fs.ModeDir}
	}
	return &fstest.MapFile{}
}

// afterPowerCut returns what survives. With keepNames, directories survive unsynced but data does not.
func (n *inode) afterPowerCut(keepNames bool) *inode {
	if n.names == nil {
		return &inode{data: n.syncedData, syncedData: n.syncedData}
	}
	names, dir := n.syncedNames, newDir()
	if keepNames {
		names = n.names
	}
	for name, child := range names {
		dir.names[name] = child.afterPowerCut(keepNames)
	}
	dir.syncedNames = maps.Clone(dir.names)
	return dir
}

// fakeFS calls before ahead of each change, which can hold or fail it.
type fakeFS struct {
	mu     sync.Mutex
	root   *inode
	before func(op, name string) error
}

func (f *fakeFS) find(name string) *inode {
	n := f.root
	for part := range strings.SplitSeq(name, "/") {
		if n != nil && part != "." {
			n = n.names[part]
		}
	}
	return n
}

func (f *fakeFS) change(op, name string, apply func(dir *inode, base string) error) error {
	if f.before != nil {
		if err := f.before(op, name); err != nil {
			return err
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if dir := f.find(path.Dir(name)); dir != nil {
		return apply(dir, path.Base(name))
	}
	return fs.ErrNotExist
}

func (f *fakeFS) ReadFile(name string) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if n := f.find(name); n != nil {
		return n.data, nil
	}
	return nil, fs.ErrNotExist
}

func (f *fakeFS) Stat(name string) (fs.FileInfo, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if n := f.find(name); n != nil {
		return fstest.MapFS{"it": n.describe()}.Stat("it")
	}
	return nil, fs.ErrNotExist
}

func (f *fakeFS) ReadDir(name string) ([]fs.DirEntry, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	dir, listing := f.find(name), fstest.MapFS{}
	if dir == nil {
		return nil, fs.ErrNotExist
	}
	for name, child := range dir.names {
		listing[name] = child.describe()
	}
	return listing.ReadDir(".")
}

func (f *fakeFS) WriteFile(name string, data []byte) error {
	return f.change("write", name, func(dir *inode, base string) error {
		dir.names[base] = &inode{data: slices.Clone(data)}
		return nil
	})
}

func (f *fakeFS) Mkdir(name string) error {
	return f.change("mkdir", name, func(dir *inode, base string) error {
		dir.names[base] = newDir()
		return nil
	})
}

func (f *fakeFS) Rename(from, to string) error {
	return f.change("rename", from, func(dir *inode, base string) error {
		if dir.names[base] == nil {
			return fs.ErrNotExist
		}
		f.find(path.Dir(to)).names[path.Base(to)] = dir.names[base]
		delete(dir.names, base)
		return nil
	})
}

func (f *fakeFS) RemoveAll(name string) error {
	if _, err := f.Stat(name); err != nil {
		return nil
	}
	return f.change("remove", name, func(dir *inode, base string) error {
		delete(dir.names, base)
		return nil
	})
}

func (f *fakeFS) Sync(name string) error {
	return f.change("sync", name, func(*inode, string) error {
		n := f.find(name)
		if n == nil {
			return fs.ErrNotExist
		}
		n.syncedData, n.syncedNames = n.data, maps.Clone(n.names)
		return nil
	})
}
