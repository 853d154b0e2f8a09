//go:build linux

package disk

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// stagingName is where a node is put together, so that it gets its name only once it is whole.
const stagingName = reservedStart + "staging"

// store is the backing directory. Nothing else changes it, so no path given to
// it passes through a symbolic link. It never syncs: the host keeps its power.
type store struct {
	fd        int
	hasXattrs bool
}

// fileID tells whether two stored names are one file. An overlay
// may leave one number to two links of the image that a write has parted.
type fileID struct {
	dev, ino uint64
	modified unix.Timespec
}

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}

func openStore(dir string) (*store, error) {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, pathError("open", dir, err)
	}
	_, err = unix.Fgetxattr(fd, noteName, nil)
	s := &store{fd: fd, hasXattrs: !errors.Is(err, unix.EOPNOTSUPP)}
	if err := s.clearStaging(); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *store) close() error { return unix.Close(s.fd) }

func (s *store) clearStaging() error {
	attr, _, err := s.stat(stagingName)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return s.remove(stagingName, attr.IsDir())
}

// with opens path for the length of use.
func (s *store) with(path string, flags int, use func(*os.File) error) error {
	fd, err := unix.Openat(s.fd, s.at(path), flags|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return pathError("open", path, err)
	}
	f := os.NewFile(uintptr(fd), path)
	return errors.Join(use(f), f.Close())
}

func (s *store) stat(path string) (Attr, fileID, error) {
	var st unix.Stat_t
	if err := unix.Fstatat(s.fd, s.at(path), &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return Attr{}, fileID{}, pathError("stat", path, err)
	}
	return Attr{
		Mode: st.Mode, UID: st.Uid, GID: st.Gid, Size: st.Size,
		Atime: time.Unix(st.Atim.Unix()), Mtime: time.Unix(st.Mtim.Unix()), Ctime: time.Unix(st.Ctim.Unix()),
	}, fileID{st.Dev, st.Ino, st.Mtim}, nil
}

func (s *store) list(path string) (names []string, err error) {
	err = s.with(path, unix.O_RDONLY|unix.O_DIRECTORY, func(f *os.File) error {
		if names, err = f.Readdirnames(0); err == nil {
			names, err = s.unalias(names)
		}
		return err
	})
	slices.Sort(names)
	return names, err
}

func (s *store) readlink(path string) (string, error) {
	buf := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(s.fd, s.at(path), buf)
	return string(buf[:max(n, 0)]), pathError("readlink", path, err)
}

func (s *store) readAt(path string, buf []byte, off int64) error {
	return s.with(path, unix.O_RDONLY, func(f *os.File) error {
		_, err := f.ReadAt(buf, off)
		return err
	})
}

// readPages returns the pages of a file that are not all zeros.
func (s *store) readPages(path string) (pages, error) {
	all := pages{}
	return all, s.with(path, unix.O_RDONLY, func(f *os.File) error {
		r := bufio.NewReaderSize(f, 64*pageSize)
		var p page
		for index := int64(0); ; index++ {
			n, err := io.ReadFull(r, p[:])
			if clear(p[n:]); p != (page{}) {
				all[index] = new(p)
			}
			if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
	})
}

// rewrite cuts a file at floor, lays data over it and gives it the length size.
func (s *store) rewrite(path string, floor int64, data pages, size int64) error {
	return s.with(path, unix.O_WRONLY, func(f *os.File) error {
		if err := f.Truncate(floor); err != nil {
			return err
		}
		// Adjoining pages go in one call: the backing directory may itself be FUSE.
		const longestRun = 256 * pageSize
		var run []byte
		for _, index := range slices.Sorted(maps.Keys(data)) {
			end := min((index+1)*pageSize, size)
			run = append(run, data[index][:end-index*pageSize]...)
			if data[index+1] != nil && len(run) < longestRun {
				continue
			}
			if _, err := f.WriteAt(run, end-int64(len(run))); err != nil {
				return err
			}
			run = run[:0]
		}
		return f.Truncate(size)
	})
}

func (s *store) setAttr(path string, attr Attr) error {
	// The owner goes first, since changing it clears the set-id bits.
	if err := unix.Fchownat(s.fd, s.at(path), int(attr.UID), int(attr.GID), unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return pathError("chown", path, err)
	}
	if attr.Type() != unix.S_IFLNK {
		if err := unix.Fchmodat(s.fd, s.at(path), attr.Mode&^unix.S_IFMT, 0); err != nil {
			return pathError("chmod", path, err)
		}
	}
	times := []unix.Timespec{unix.NsecToTimespec(attr.Atime.UnixNano()), unix.NsecToTimespec(attr.Mtime.UnixNano())}
	return pathError("set times", path, unix.UtimesNanoAt(s.fd, s.at(path), times, unix.AT_SYMLINK_NOFOLLOW))
}

// create makes a node of any type appear at path in one step.
func (s *store) create(path string, attr Attr, extended xattrs, target string, data pages) error {
	var err error
	switch attr.Type() {
	case unix.S_IFREG:
		err = s.with(stagingName, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, func(*os.File) error { return nil })
		if err == nil && attr.Size > 0 {
			err = s.rewrite(stagingName, 0, data, attr.Size)
		}
	case unix.S_IFDIR:
		err = unix.Mkdirat(s.fd, stagingName, 0o700)
	case unix.S_IFLNK:
		err = unix.Symlinkat(target, s.fd, stagingName)
	default:
		err = unix.Mknodat(s.fd, stagingName, attr.Mode, 0)
	}
	if err == nil {
		err = errors.Join(s.setXattrs(stagingName, nil, extended), s.setAttr(stagingName, attr))
	}
	if err == nil {
		err = s.rename(stagingName, path)
	}
	if err != nil {
		return errors.Join(pathError("create", path, err), s.clearStaging())
	}
	return nil
}

func (s *store) link(from, to string) error {
	if err := s.spell(to); err != nil {
		return err
	}
	return pathError("link", to, unix.Linkat(s.fd, s.at(from), s.fd, s.at(to), 0))
}

func (s *store) remove(path string, isDir bool) error {
	flags := 0
	if isDir {
		flags = unix.AT_REMOVEDIR
	}
	return pathError("remove", path, unix.Unlinkat(s.fd, s.at(path), flags))
}

func (s *store) rename(from, to string) error {
	if err := s.spell(to); err != nil {
		return err
	}
	err := unix.Renameat(s.fd, s.at(from), s.fd, s.at(to))
	if errors.Is(err, unix.EXDEV) {
		return s.moveByEntry(from, to)
	}
	return pathError("rename", from, err)
}

func (s *store) exchange(a, b string) error {
	err := unix.Renameat2(s.fd, s.at(a), s.fd, s.at(b), unix.RENAME_EXCHANGE)
	if !errors.Is(err, unix.EXDEV) && !errors.Is(err, unix.EINVAL) {
		return pathError("exchange", a, err)
	}
	for _, move := range [][2]string{{a, stagingName}, {b, a}, {stagingName, b}} {
		if err := s.rename(move[0], move[1]); err != nil {
			return err
		}
	}
	return nil
}

// moveByEntry renames a directory that came with the image, which an overlay file system refuses to do.
func (s *store) moveByEntry(from, to string) error {
	attr, _, err := s.stat(from)
	if err != nil {
		return err
	}
	names, err := s.list(from)
	if err != nil {
		return err
	}
	if err := unix.Mkdirat(s.fd, s.at(to), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return pathError("mkdir", to, err)
	}
	for _, name := range names {
		if err := s.rename(from+"/"+name, to+"/"+name); err != nil {
			return err
		}
	}
	extended, err := s.xattrs(from)
	if err := errors.Join(err, s.setXattrs(to, nil, extended), s.setAttr(to, attr)); err != nil {
		return err
	}
	return s.remove(from, true)
}
