package store

import (
	"errors"
	"io/fs"
	"path"
	"sync"
)

// doubts are the paths whose last write failed. It may have stopped between two renames, or before a sync, so
// nothing there may be served or built upon until it has been tidied and synced.
type doubts struct {
	mu    sync.Mutex
	paths map[string]bool
}

func (d *disk) doubt(name string) {
	d.doubts.mu.Lock()
	defer d.doubts.mu.Unlock()
	if d.doubts.paths == nil {
		d.doubts.paths = map[string]bool{}
	}
	d.doubts.paths[name] = true
}

// mend clears the doubts that touch a path, whose lock the caller holds.
func (d *disk) mend(locked string) error {
	d.doubts.mu.Lock()
	defer d.doubts.mu.Unlock()
	for name := range d.doubts.paths {
		if within(name, locked) || within(locked, name) {
			if err := d.recoverPath(name); err != nil {
				return err
			}
			delete(d.doubts.paths, name)
		}
	}
	return nil
}

func (d *disk) recoverPath(name string) error {
	if err := d.tidy(name); err != nil {
		return err
	}
	info, err := d.fs.Stat(d.abs(name))
	if err == nil && info.IsDir() {
		err = d.recoverTree(name)
	}
	for name != "." && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		name = path.Dir(name)
		err = d.sync(name)
	}
	return err
}
