package main

import (
	"hash/crc32"
	"strconv"

	"golang.org/x/sys/unix"
)

// calls are those on which ext4, XFS and btrfs should agree. Each draws the same arguments whatever its outcome.
var calls = map[string]func(*side) (any, error){
	"open": func(s *side) (any, error) {
		flags := draw(s, unix.O_RDWR, unix.O_RDWR, unix.O_RDWR, unix.O_WRONLY, unix.O_RDONLY) |
			draw(s, unix.O_CREAT, unix.O_CREAT, unix.O_CREAT|unix.O_EXCL, unix.O_CREAT|unix.O_TRUNC, unix.O_TRUNC, 0) |
			draw(s, 0, 0, 0, unix.O_APPEND, unix.O_SYNC, unix.O_DSYNC, unix.O_NOFOLLOW)
		return s.open(s.path(), flags)
	},
	"open a directory": func(s *side) (any, error) { return s.open(s.path(), unix.O_DIRECTORY) },
	"tmpfile": func(s *side) (any, error) {
		return s.open(s.root+draw(s, "", "", "/d"), unix.O_TMPFILE|unix.O_RDWR|draw(s, 0, 0, unix.O_EXCL))
	},
	"link a descriptor": func(s *side) (any, error) {
		return nil, unix.Linkat(unix.AT_FDCWD, descriptorPath(*s.fd()), unix.AT_FDCWD, s.path(), unix.AT_SYMLINK_FOLLOW)
	},
	"write":  func(s *side) (any, error) { return unix.Write(*s.fd(), s.data()) },
	"pwrite": func(s *side) (any, error) { return unix.Pwrite(*s.fd(), s.data(), s.offset()) },
	"pwritev2": func(s *side) (any, error) {
		return unix.Pwritev2(*s.fd(), [][]byte{s.data(), s.data()}, s.offset(), draw(s, 0, unix.RWF_APPEND, unix.RWF_DSYNC))
	},
	"pread": func(s *side) (any, error) {
		buf := s.data()
		n, err := unix.Pread(*s.fd(), buf, s.offset())
		return []any{n, crc32.ChecksumIEEE(buf)}, err
	},
	"seek": onFile(func(s *side, fd int, _ int64) (any, error) {
		return unix.Seek(fd, s.offset(), draw(s, unix.SEEK_SET, unix.SEEK_CUR, unix.SEEK_END))
	}),
	"ftruncate": func(s *side) (any, error) { return nil, unix.Ftruncate(*s.fd(), s.offset()) },
	"truncate": func(s *side) (any, error) {
		// File systems differ on the time of a file whose length stays as it is.
		path := s.path()
		defer unix.UtimesNano(path, nil)
		return nil, unix.Truncate(path, s.offset())
	},
	"fallocate": onFile(func(s *side, fd int, _ int64) (any, error) {
		const keep = unix.FALLOC_FL_KEEP_SIZE
		mode := draw[uint32](s, 0, keep, keep|unix.FALLOC_FL_PUNCH_HOLE, unix.FALLOC_FL_ZERO_RANGE,
			keep|unix.FALLOC_FL_ZERO_RANGE)
		// They differ on its time here too.
		defer unix.Futimes(fd, nil)
		return nil, unix.Fallocate(fd, mode, s.offset(), s.offset())
	}),
	"mmap": onFile(func(s *side, fd int, size int64) (any, error) {
		data, at, sync := s.data(), min(s.offset(), size), draw(s, true, false)
		memory, err := unix.Mmap(fd, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, draw(s, unix.MAP_SHARED, unix.MAP_PRIVATE))
		if err != nil {
			return nil, err
		}
		sum := crc32.ChecksumIEEE(memory)
		if copy(memory[at:], data); sync {
			check(unix.Msync(memory, unix.MS_SYNC))
		}
		defer unix.Futimes(fd, nil)
		return sum, unix.Munmap(memory)
	}),
	"copy_file_range": onFile(func(s *side, fd int, _ int64) (any, error) {
		defer unix.Futimes(fd, nil)
		return unix.CopyFileRange(*s.fd(), new(s.offset()), fd, new(s.offset()), 1+int(s.offset()%4000), 0)
	}),
	"fsync":     func(s *side) (any, error) { return nil, unix.Fsync(*s.fd()) },
	"fdatasync": func(s *side) (any, error) { return nil, unix.Fdatasync(*s.fd()) },
	"flock": func(s *side) (any, error) {
		return nil, unix.Flock(*s.fd(), unix.LOCK_NB|draw(s, unix.LOCK_SH, unix.LOCK_EX, unix.LOCK_UN))
	},
	"lock a range": func(s *side) (any, error) {
		lock := unix.Flock_t{Type: draw[int16](s, unix.F_RDLCK, unix.F_WRLCK), Start: s.offset(), Len: s.offset()}
		err := unix.FcntlFlock(uintptr(*s.fd()), draw(s, unix.F_OFD_SETLK, unix.F_OFD_GETLK, unix.F_SETLK), &lock)
		return lock, err
	},
	"mkdir":   func(s *side) (any, error) { return nil, unix.Mkdir(s.path(), 0o777) },
	"rmdir":   func(s *side) (any, error) { return nil, unix.Rmdir(s.path()) },
	"unlink":  func(s *side) (any, error) { return nil, unix.Unlink(s.path()) },
	"link":    func(s *side) (any, error) { return nil, unix.Link(s.path(), s.path()) },
	"symlink": func(s *side) (any, error) { return nil, unix.Symlink(draw(s, "a", "b", "d", "d/a"), s.path()) },
	"socket":  func(s *side) (any, error) { return nil, unix.Mknod(s.path(), unix.S_IFSOCK|0o600, 0) },
	"rename":  rename(0), "rename with no replacing": rename(unix.RENAME_NOREPLACE),
	"exchange": rename(unix.RENAME_EXCHANGE),
	"chmod": func(s *side) (any, error) {
		return nil, unix.Chmod(s.path(), draw[uint32](s, 0o755, 0o700, 0o500, 0o2775, 0o4755, 0o1777))
	},
	"chown": func(s *side) (any, error) { return nil, unix.Lchown(s.path(), draw(s, -1, 70), draw(s, -1, 71, 72)) },
	"utimes": func(s *side) (any, error) {
		times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, {Sec: stamp}}
		return nil, unix.UtimesNanoAt(unix.AT_FDCWD, s.path(), times, unix.AT_SYMLINK_NOFOLLOW)
	},
	"setxattr": func(s *side) (any, error) {
		value := []byte(draw(s, "", "1", "longer"))
		return nil, unix.Lsetxattr(s.path(), s.xattr(), value, draw(s, 0, 0, unix.XATTR_CREATE, unix.XATTR_REPLACE))
	},
	"getxattr": func(s *side) (any, error) {
		value := make([]byte, draw(s, 0, 2, 10))
		n, err := unix.Lgetxattr(s.path(), s.xattr(), value)
		return []any{n, value}, err
	},
	"removexattr": func(s *side) (any, error) { return nil, unix.Lremovexattr(s.path(), s.xattr()) },
}

func (s *side) xattr() string { return draw(s, "user.a", "user.a", "user.b") }

func (s *side) open(path string, flags int) (any, error) {
	slot := s.fd()
	fd, err := unix.Open(path, flags, 0o666)
	if err == nil {
		_ = unix.Close(*slot)
		*slot = fd
	}
	return nil, err
}

func descriptorPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

func rename(flags uint) func(*side) (any, error) {
	return func(s *side) (any, error) {
		return nil, unix.Renameat2(unix.AT_FDCWD, s.path(), unix.AT_FDCWD, s.path(), flags)
	}
}

// onFile makes a call only on a regular file.
func onFile(call func(s *side, fd int, size int64) (any, error)) func(*side) (any, error) {
	return func(s *side) (any, error) {
		var st unix.Stat_t
		fd := *s.fd()
		if unix.Fstat(fd, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFREG {
			return nil, unix.EBADF
		}
		return call(s, fd, st.Size)
	}
}
