package store

import (
	"errors"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/aftershock/aftershock/images/edgecache/internal/defect"
)

// The prefixes are short because an object's name can take 253 of a file name's 255 bytes.
const (
	stagedPrefix = "%+" // a file or directory that is still being written
	backupPrefix = "%-" // a directory that is being replaced
)

func sibling(prefix, name string) string { return path.Join(path.Dir(name), prefix+path.Base(name)) }

// disk changes files and directories so that a crash or a power cut leaves either the old state or the new.
// Its methods take paths below the root.
type disk struct {
	fs      FS
	root    string
	defects defect.Set
	// making keeps a writer from using a directory that another has made and not yet synced.
	making sync.Mutex
	doubts doubts
}

func (d *disk) abs(name string) string { return path.Join(d.root, name) }

func (d *disk) sync(name string) error {
	if d.defects.On(defect.NoFsync) {
		return nil
	}
	return d.fs.Sync(d.abs(name))
}

func (d *disk) exists(name string) (bool, error) {
	_, err := d.fs.Stat(d.abs(name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// makeDir makes a directory and its parents, durably.
func (d *disk) makeDir(dir string) error {
	d.making.Lock()
	defer d.making.Unlock()
	at := "."
	for part := range strings.SplitSeq(dir, "/") {
		parent := at
		at = path.Join(at, part)
		if found, err := d.exists(at); err != nil {
			return err
		} else if found {
			continue
		}
		if err := d.fs.Mkdir(d.abs(at)); err != nil {
			return err
		}
		if err := d.sync(parent); err != nil {
			return errors.Join(err, d.fs.RemoveAll(d.abs(at)))
		}
	}
	return nil
}

// create writes a file whose content is durable, and whose name is not yet. On an error it leaves no file.
func (d *disk) create(file string, data []byte) error {
	err := d.fs.WriteFile(d.abs(file), data)
	if err == nil {
		err = d.sync(file)
	}
	if err != nil {
		return errors.Join(err, d.fs.RemoveAll(d.abs(file)))
	}
	return nil
}

// replaceFile gives a file new content, all or nothing.
func (d *disk) replaceFile(file string, data []byte) error {
	if err := d.makeDir(path.Dir(file)); err != nil {
		return err
	}
	staged := sibling(stagedPrefix, file)
	if err := d.create(staged, data); err != nil {
		return err
	}
	if err := d.fs.Rename(d.abs(staged), d.abs(file)); err != nil {
		return err
	}
	return d.sync(path.Dir(file))
}

// replaceDir gives a directory new content, all or nothing. Fill is handed a function that writes one file, named by
// the path that it will have in the end.
func (d *disk) replaceDir(dir string, fill func(write func(file string, data []byte) error) error) error {
	staged := sibling(stagedPrefix, dir)
	if err := d.makeDir(staged); err != nil {
		return err
	}
	dirs := map[string]bool{staged: true}
	err := fill(func(file string, data []byte) error {
		file = staged + strings.TrimPrefix(file, dir)
		if !dirs[path.Dir(file)] {
			if err := d.makeDir(path.Dir(file)); err != nil {
				return err
			}
			dirs[path.Dir(file)] = true
		}
		return d.create(file, data)
	})
	for made := range dirs {
		if err == nil {
			err = d.sync(made)
		}
	}
	if err == nil {
		err = d.swap(staged, dir)
	}
	return errors.Join(err, d.tidy(dir))
}

func (d *disk) swap(staged, dir string) error {
	if err := d.fs.Rename(d.abs(dir), d.abs(sibling(backupPrefix, dir))); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := d.fs.Rename(d.abs(staged), d.abs(dir)); err != nil {
		return err
	}
	return d.sync(path.Dir(dir))
}

// tidy ends a replacement of name, wherever it stopped: the backup comes back unless the new content took its place.
func (d *disk) tidy(name string) error {
	backup := sibling(backupPrefix, name)
	if hasBackup, err := d.exists(backup); err != nil {
		return err
	} else if hasBackup {
		if err := d.settleBackup(backup, name); err != nil {
			return err
		}
	}
	return d.fs.RemoveAll(d.abs(sibling(stagedPrefix, name)))
}

func (d *disk) settleBackup(backup, name string) error {
	replaced, err := d.exists(name)
	if err == nil && !replaced {
		err = d.fs.Rename(d.abs(backup), d.abs(name))
	}
	if err == nil {
		// Until the renames are durable, the backup is what a power cut would bring back, so it must stay whole.
		err = d.sync(path.Dir(name))
	}
	if err != nil {
		return err
	}
	return d.fs.RemoveAll(d.abs(backup))
}

// recoverTree tidies up after an earlier process. It also syncs every directory: that process may have died between a
// rename and its sync, and nothing may be served that a power cut could still take back.
func (d *disk) recoverTree(dir string) error {
	children, err := d.fs.ReadDir(d.abs(dir))
	if err != nil {
		return err
	}
	for _, child := range children {
		if name := child.Name(); strings.HasPrefix(name, stagedPrefix) || strings.HasPrefix(name, backupPrefix) {
			if err := d.tidy(path.Join(dir, name[len(stagedPrefix):])); err != nil {
				return err
			}
		}
	}
	if children, err = d.fs.ReadDir(d.abs(dir)); err != nil { // Backups may have come back.
		return err
	}
	for _, child := range children {
		if child.IsDir() {
			if err := d.recoverTree(path.Join(dir, child.Name())); err != nil {
				return err
			}
		}
	}
	return d.sync(dir)
}

// walk visits each finished file below dir, which need not exist.
func (d *disk) walk(dir string, visit func(file string, data []byte)) error {
	children, err := d.fs.ReadDir(d.abs(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for _, child := range children {
		name := path.Join(dir, child.Name())
		switch {
		case !ValidName(child.Name()) && !isManifest(name):
		case child.IsDir():
			if err := d.walk(name, visit); err != nil {
				return err
			}
		default:
			data, err := d.fs.ReadFile(d.abs(name))
			if err != nil {
				return err
			}
			visit(name, data)
		}
	}
	return nil
}
