//go:build linux

package disk

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"maps"
	"path"
	"slices"
	"syscall"
)

// A storedFile is one name in the backing directory, with all that it takes to make it again.
type storedFile struct {
	Path   string
	Attr   Attr
	Xattrs xattrs
	Target string
	Pages  pages
	// SameAs is an earlier name of the same file.
	SameAs string
}

// Snapshot returns what a power cut would leave of the disk now, for Restore.
func (d *Disk) Snapshot() ([]byte, error) {
	var snapshot bytes.Buffer
	err := d.update(func() error {
		files, err := d.store.readTree(".", map[fileID]string{})
		if err != nil {
			return err
		}
		return gob.NewEncoder(&snapshot).Encode(files)
	})
	return snapshot.Bytes(), err
}

// Restore freezes the disk and stores a snapshot in place of all that it held.
// It returns the paths that were thereby removed, brought back or given other data.
func (d *Disk) Restore(snapshot []byte) (changed []string, err error) {
	var then []storedFile
	if err := gob.NewDecoder(bytes.NewReader(snapshot)).Decode(&then); err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.frozen = true
	now, err := d.store.readTree(".", map[fileID]string{})
	if err != nil {
		return nil, err
	}
	for _, f := range slices.Backward(now[1:]) {
		if err := d.store.remove(f.Path, f.Attr.IsDir()); err != nil {
			return nil, err
		}
	}
	for _, f := range then[1:] {
		if f.SameAs != "" {
			err = d.store.link(f.SameAs, f.Path)
		} else {
			err = d.store.create(f.Path, f.Attr, f.Xattrs, f.Target, f.Pages)
		}
		if err != nil {
			return nil, err
		}
	}
	// Making its entries has changed each directory's times.
	for _, f := range then {
		if !f.Attr.IsDir() {
			continue
		}
		if err := d.store.setAttr(f.Path, f.Attr); err != nil {
			return nil, err
		}
	}
	return differences(now, then), d.store.setXattrs(".", now[0].Xattrs, then[0].Xattrs)
}

// readTree returns a file or, each before its entries, a directory and all below it.
func (s *store) readTree(name string, seen map[fileID]string) ([]storedFile, error) {
	attr, id, err := s.stat(name)
	f := storedFile{Path: name, Attr: attr, SameAs: seen[id]}
	if err != nil {
		return nil, err
	}
	if attr.canHaveXattrs() {
		if f.Xattrs, err = s.xattrs(name); err != nil {
			return nil, err
		}
	}
	var entries []string
	switch attr.Type() {
	case syscall.S_IFDIR:
		entries, err = s.list(name)
	case syscall.S_IFLNK:
		f.Target, err = s.readlink(name)
	case syscall.S_IFREG:
		seen[id] = cmp.Or(f.SameAs, name)
		f.Pages, err = s.readPages(name)
	}
	files := []storedFile{f}
	for _, entry := range entries {
		below, err := s.readTree(path.Join(name, entry), seen)
		if err != nil {
			return nil, err
		}
		files = append(files, below...)
	}
	return files, err
}

func differences(a, b []storedFile) []string {
	unmatched := map[string]storedFile{}
	for _, f := range slices.Concat(a, b) {
		if other, found := unmatched[f.Path]; found && f.holdsSameAs(other) {
			delete(unmatched, f.Path)
		} else {
			unmatched[f.Path] = f
		}
	}
	return slices.Sorted(maps.Keys(unmatched))
}

func (f storedFile) holdsSameAs(g storedFile) bool {
	if f.Attr.IsDir() || g.Attr.IsDir() {
		return f.Attr.IsDir() == g.Attr.IsDir()
	}
	return f.Attr.Size == g.Attr.Size && f.Target == g.Target &&
		maps.EqualFunc(f.Pages, g.Pages, func(p, q *page) bool { return *p == *q })
}
