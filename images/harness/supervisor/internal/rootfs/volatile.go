//go:build linux

// Package rootfs looks after a node's files outside its disks. It makes those
// that no machine keeps end with the boot, and finds the others that the
// application writes, which a power cut cannot reach.
package rootfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// volatileDirs end with the boot, as does all that is made in /dev, such as in /dev/shm.
// The modes are for an image that lacks them. /var/run is most often a link to /run.
var volatileDirs = []struct {
	path string
	mode fs.FileMode
}{{"/run", 0o755}, {"/var/run", 0o755}, {"/tmp", 0o777 | fs.ModeSticky}}

// Root is the node's file system in one boot.
type Root struct {
	// disks and volatile are directories with no symbolic link in their paths.
	disks, volatile []string
	booted          time.Time

	projecting sync.Mutex
	projected  []string
}

// Boot puts a copy in memory over each volatile directory that is on no disk, and gives the
// kernel's boot_id the value id. It is called before the disks are mounted.
func Boot(id string, disks []string) (*Root, error) {
	r := &Root{disks: disks}
	for _, v := range volatileDirs {
		dir, err := filepath.EvalSymlinks(v.path)
		if errors.Is(err, fs.ErrNotExist) && !within(v.path, disks) {
			if err = errors.Join(os.MkdirAll(v.path, 0o755), os.Chmod(v.path, v.mode)); err == nil {
				dir, err = filepath.EvalSymlinks(v.path)
			}
		}
		// What cannot be made is a link to nowhere, or lies on a disk.
		if err != nil || within(dir, disks) || within(dir, r.volatile) {
			continue
		}
		if err := r.cover(dir); err != nil {
			return nil, fmt.Errorf("put %s in memory: %w", dir, err)
		}
		r.volatile = append(r.volatile, dir)
	}
	if err := setBootID(id); err != nil {
		return nil, fmt.Errorf("set the boot id: %w", err)
	}
	r.booted = nextTick()
	return r, nil
}

// within reports whether name is one of dirs or lies below one.
func within(name string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(name+"/", dir+"/") })
}

func mount(source, target, kind string, flags uintptr) error {
	if err := unix.Mount(source, target, kind, flags, ""); err != nil {
		return fmt.Errorf("mount: %w: a node needs SYS_ADMIN, and apparmor=unconfined where AppArmor is on", err)
	}
	return nil
}

func (r *Root) cover(dir string) error {
	beneath, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer beneath.Close()
	if err := mount("tmpfs", dir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV); err != nil {
		return err
	}
	return r.copy(fmt.Sprintf("/proc/self/fd/%d/.", beneath.Fd()), dir)
}

// copy copies directories, files and symbolic links with their attributes. A disk's directory stays the one it was.
func (r *Root) copy(from, to string) error {
	var st unix.Stat_t
	err := unix.Lstat(from, &st)
	switch kind := st.Mode & unix.S_IFMT; {
	case err != nil:
		return err
	case slices.Contains(r.disks, to):
		return errors.Join(os.Mkdir(to, 0o700), mount(from, to, "", unix.MS_BIND))
	case kind == unix.S_IFDIR:
		err = r.copyDir(from, to)
	case kind == unix.S_IFREG:
		err = copyFile(from, to)
	case kind == unix.S_IFLNK:
		target, err := os.Readlink(from)
		return errors.Join(err, os.Symlink(target, to), os.Lchown(to, int(st.Uid), int(st.Gid)))
	case kind == unix.S_IFIFO:
		err = unix.Mkfifo(to, 0o600)
	default:
		return nil
	}
	return errors.Join(err, os.Chown(to, int(st.Uid), int(st.Gid)), syscall.Chmod(to, st.Mode&^unix.S_IFMT),
		unix.UtimesNano(to, []unix.Timespec{st.Atim, st.Mtim}))
}

func (r *Root) copyDir(from, to string) error {
	entries, err := os.ReadDir(from)
	err = errors.Join(err, os.MkdirAll(to, 0o700))
	for _, e := range entries {
		err = errors.Join(err, r.copy(from+"/"+e.Name(), to+"/"+e.Name()))
	}
	return err
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// setBootID covers the host's boot id, which would be the same in every boot of the node.
func setBootID(id string) error {
	const file = "/dev/.boot_id"
	if err := os.WriteFile(file, []byte(id+"\n"), 0o444); err != nil {
		return err
	}
	return errors.Join(mount(file, "/proc/sys/kernel/random/boot_id", "", unix.MS_BIND), os.Remove(file))
}

// nextTick returns a time that is after the change of every file so far, and before any to come.
// Files are stamped by a clock that lags by a few milliseconds.
func nextTick() time.Time {
	for now := time.Now(); ; time.Sleep(time.Millisecond) {
		var coarse unix.Timespec
		if unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &coarse) != nil || time.Unix(coarse.Unix()).After(now) {
			return now
		}
	}
}
