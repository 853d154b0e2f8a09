//go:build linux

package rootfs

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"

	"github.com/pkg/xattr"
	"golang.org/x/sys/unix"

	"github.com/aftershock/aftershock/internal/nodeapi"
)

// mostFiles is the size of an image from which looking at each file costs more than a new container.
const mostFiles = 10_000

// unlisted are the kernel's, the supervisor's, and those that are written at every boot.
var unlisted = []string{"/proc", "/sys", "/dev/pts", nodeapi.ProgramDir, "/etc/hosts", "/etc/hostname", "/etc/resolv.conf"}

// An Inventory is the files of a new container, by path. It is empty if they could not all be listed.
type Inventory map[string]Entry

// An Entry is what shows that a file is as it was. A program can set any time but that of the last change.
type Entry struct {
	Mode, UID, GID    uint32
	Size              int64
	Modified, Changed unix.Timespec
	// Attributes are a directory's extended ones. Its time of change moves with each name in it, and so proves nothing.
	Attributes map[string][]byte
}

func (e Entry) isDir() bool { return e.Mode&unix.S_IFMT == unix.S_IFDIR }

// TakeInventory lists what is below dir.
func TakeInventory(dir string) Inventory {
	inventory := Inventory{}
	err := walk(dir, func(name string, e Entry) error {
		if inventory[name] = e; len(inventory) > mostFiles {
			return errors.ErrUnsupported
		}
		return nil
	})
	if err != nil {
		return nil
	}
	return inventory
}

// Restore removes what is new below dir, and gives the directories their attributes back.
// It fails if anything else differs. No program may be running, and no disk be mounted.
func (inventory Inventory) Restore(dir string) error {
	if len(inventory) == 0 {
		return fmt.Errorf("the files were not listed: there may be over %d", mostFiles)
	}
	var found int
	var dirs, changed []string
	err := walk(dir, func(name string, now Entry) error {
		was, listed := inventory[name]
		if !listed || was.isDir() != now.isDir() {
			if err := os.RemoveAll(name); err != nil || !now.isDir() {
				return err
			}
			return fs.SkipDir
		}
		if found++; was.isDir() {
			dirs = append(dirs, name)
		} else if !reflect.DeepEqual(now, was) {
			changed = append(changed, name)
		}
		return nil
	})
	for _, name := range dirs {
		err = errors.Join(err, restoreDir(name, inventory[name]))
	}
	switch {
	case err != nil:
		return err
	case len(changed) > 0:
		return fmt.Errorf("%s was changed", changed[0])
	case found < len(inventory):
		return errors.New("a file of the image was removed")
	}
	return nil
}

func restoreDir(name string, was Entry) error {
	now, err := entryOf(name)
	if err != nil || reflect.DeepEqual(now, was) {
		return err
	}
	for attribute := range now.Attributes {
		if _, had := was.Attributes[attribute]; !had {
			err = errors.Join(err, xattr.LRemove(name, attribute))
		}
	}
	for attribute, value := range was.Attributes {
		if has, ok := now.Attributes[attribute]; !ok || !bytes.Equal(has, value) {
			err = errors.Join(err, xattr.LSet(name, attribute, value))
		}
	}
	return errors.Join(err, os.Chown(name, int(was.UID), int(was.GID)), syscall.Chmod(name, was.Mode&^unix.S_IFMT),
		unix.UtimesNano(name, []unix.Timespec{was.Modified, was.Modified}))
}

func walk(dir string, visit func(name string, e Entry) error) error {
	return filepath.WalkDir(dir, func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains(unlisted, name) && d.IsDir():
			return fs.SkipDir
		case slices.Contains(unlisted, name):
			return nil
		}
		e, err := entryOf(name)
		if err != nil {
			return err
		}
		return visit(name, e)
	})
}

func entryOf(name string) (Entry, error) {
	var st unix.Stat_t
	if err := unix.Lstat(name, &st); err != nil {
		return Entry{}, &fs.PathError{Op: "lstat", Path: name, Err: err}
	}
	e := Entry{Mode: st.Mode, UID: st.Uid, GID: st.Gid}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		e.Modified, e.Attributes = st.Mtim, attributesOf(name)
	case unix.S_IFCHR, unix.S_IFBLK:
		// A rootless engine lends the host's own devices, whose times others move.
	default:
		e.Size, e.Modified, e.Changed = st.Size, st.Mtim, st.Ctim
	}
	return e, nil
}

// attributesOf is nil on a file system that has none.
func attributesOf(dir string) (all map[string][]byte) {
	names, _ := xattr.LList(dir)
	for _, name := range names {
		// An overlay keeps its own notes there.
		if strings.Contains(name, "overlay") {
			continue
		}
		if all == nil {
			all = map[string][]byte{}
		}
		all[name], _ = xattr.LGet(dir, name)
	}
	return all
}
