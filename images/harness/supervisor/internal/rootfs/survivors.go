//go:build linux

package rootfs

import (
	"bytes"
	"encoding/binary"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"time"

	"golang.org/x/sys/unix"

	"github.com/aftershock/aftershock/internal/nodeapi"
)

// foreignDirs hold nothing of the application's that outlasts a boot.
var foreignDirs = []string{"/proc", "/sys", "/dev", nodeapi.ProgramDir}

var (
	// disposable files are read back, and yet hold no state: bytecode, the files of
	// pids and locks, and those such as /etc/passwd that an entry point adjusts.
	disposable = regexp.MustCompile(`(?i)/__pycache__/|\.py[co]$|[/._-](pid|lock|lck)$|^/etc/[^/]+$`)
	logName    = regexp.MustCompile(`(?i)[/._-](logs?|out|err)($|[/._-])`)
)

// Written returns the files and symbolic links outside the disks that were changed in this
// boot: those that will outlast it, and those that will not. The application must have ended.
func (r *Root) Written() (surviving, erased []string) {
	r.projecting.Lock()
	defer r.projecting.Unlock()
	// A part that cannot be read, even by root, is not one that the application wrote.
	_ = filepath.WalkDir("/", func(name string, e fs.DirEntry, err error) error {
		var st unix.Stat_t
		switch {
		case err != nil:
		case e.IsDir() && (within(name, foreignDirs) || within(name, r.disks) || within(name, r.projected)):
			return fs.SkipDir
		case e.Type()&^fs.ModeSymlink != 0 || unix.Lstat(name, &st) != nil:
		case !time.Unix(st.Ctim.Unix()).After(r.booted) || disposable.MatchString(name):
		case within(name, r.volatile):
			erased = append(erased, name)
		default:
			surviving = append(surviving, name)
		}
		return nil
	})
	return surviving, erased
}

// A survivor is a file that outlasted a power cut outside the disks.
type survivor struct {
	path string
	size int64
	// modified is set once this boot has written to it.
	modified bool
}

// Watch calls found, once, when the application turns out to rely on one of the files that
// survived a power cut. A log is never read, and what each start generates is written first.
// A file that cannot be watched counts at once.
func (r *Root) Watch(paths []string, found func(path string)) {
	watched := map[int32]*survivor{}
	fd, _ := unix.InotifyInit1(unix.IN_CLOEXEC) // Without it, the first watch fails.
	for _, name := range paths {
		var st unix.Stat_t
		// A later boot may have put a link in the way, which could lead into a disk.
		if !isPlainDir(path.Dir(name)) || unix.Lstat(name, &st) != nil {
			continue
		}
		// These say all by being there, and a look at a name cannot be seen.
		if st.Size == 0 || st.Mode&unix.S_IFMT != unix.S_IFREG {
			if logName.MatchString(name) {
				continue
			}
		} else if wd, err := unix.InotifyAddWatch(fd, name, uses(name)|unix.IN_MODIFY); err == nil {
			watched[int32(wd)] = &survivor{path: name, size: st.Size}
			continue
		}
		_ = unix.Close(fd)
		found(name)
		return
	}
	go func() {
		events := os.NewFile(uintptr(fd), "inotify")
		defer events.Close()
		if name := firstUse(events, watched); name != "" {
			found(name)
		}
	}()
}

// isPlainDir reports whether dir is reached through no symbolic link.
func isPlainDir(dir string) bool {
	if dir == "/" {
		return true
	}
	if !isPlainDir(path.Dir(dir)) {
		return false
	}
	info, err := os.Lstat(dir)
	return err == nil && info.IsDir()
}

// uses returns the events by which a file counts as read. One that is not text may be read through mmap, unseen.
func uses(name string) uint32 {
	head := make([]byte, 4096)
	if f, err := os.Open(name); err == nil {
		defer f.Close()
		if n, _ := f.Read(head); bytes.IndexByte(head[:n], 0) < 0 {
			return unix.IN_ACCESS | unix.IN_CLOSE_NOWRITE
		}
	}
	return unix.IN_OPEN
}

func firstUse(events *os.File, watched map[int32]*survivor) string {
	for len(watched) > 0 {
		// The events of a file carry no name, so each has this size.
		var event struct {
			Watch      int32
			Mask, _, _ uint32
		}
		if err := binary.Read(events, binary.NativeEndian, &event); err != nil {
			return ""
		}
		switch s := watched[event.Watch]; {
		case s == nil:
		case event.Mask&unix.IN_MODIFY != 0:
			s.modified = true
		case event.Mask&unix.IN_IGNORED != 0, s.modified && !s.grown():
			delete(watched, event.Watch)
		default:
			return s.path
		}
	}
	return ""
}

// grown tells a file that was appended to from one that was written again.
func (s *survivor) grown() bool {
	if !isPlainDir(path.Dir(s.path)) {
		return false
	}
	info, err := os.Lstat(s.path)
	return err == nil && info.Size() > s.size
}
