//go:build linux

package fusefs

import (
	"io"
	"os"
	"os/exec"
	"path"
	"strings"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/aftershock/aftershock/images/harness/supervisor/internal/rules"
	"github.com/aftershock/aftershock/images/harness/supervisor/internal/synccalls"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// Syncfs stores all that was written to the disk. Rules see an fsync of "." that matches every path which it stores.
func (m *Mount) Syncfs(call synccalls.Call) syscall.Errno {
	if err := m.flushMappings(); err != nil {
		return syscall.Errno(status(err))
	}
	// No notice comes of the caller's signals, so a hold looks for its death from the start.
	interrupted := make(chan struct{})
	close(interrupted)
	return syscall.Errno(status(m.rules.Do(rules.Request{
		Operation:   nodeapi.Operation{Op: nodeapi.OpFsync, Disk: m.Name, Path: "."},
		Names:       append(m.Disk.UnsyncedPaths(), "."),
		Infallible:  !call.CanFail,
		Interrupted: interrupted,
		Doomed:      call.Abandoned,
	}, m.Disk.SyncAll)))
}

// mappableHandle marks a file that is open for reading and writing, as it must be to be written through mmap.
const mappableHandle = 1

func (fs *fileSystem) opened(id uint64, flags uint32, out *fuse.OpenOut) {
	if flags&syscall.O_ACCMODE != syscall.O_RDWR {
		return
	}
	out.Fh = mappableHandle
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.mappable[fs.known[id].node]++
}

// Release comes once a file is both closed and unmapped.
func (fs *fileSystem) Release(_ <-chan struct{}, in *fuse.ReleaseIn) {
	if in.Fh != mappableHandle {
		return
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	n := fs.known[in.NodeId].node
	if fs.mappable[n]--; fs.mappable[n] == 0 {
		delete(fs.mappable, n)
	}
}

// FlusherName is the argv[0] with which the supervisor runs itself to call Flush.
const FlusherName = "aftershock-flusher"

// flushMappings has the kernel send us the stores through mmap that it still holds, as it does when a file is
// closed. That takes another process, since this one must not touch the mount.
func (m *Mount) flushMappings() error {
	var paths []string
	m.mu.Lock()
	for n := range m.mappable {
		paths = append(paths, path.Join(m.Dir, m.Disk.Paths(n)[0]))
	}
	m.mu.Unlock()
	if len(paths) == 0 {
		return nil
	}
	input := strings.NewReader(strings.Join(paths, "\x00"))
	flusher := &exec.Cmd{Path: "/proc/self/exe", Args: []string{FlusherName}, Stdin: input}
	if err := flusher.Start(); err != nil {
		return err
	}
	_ = flusher.Wait() // The supervisor's reaper may be the one to get its status.
	return nil
}

// Flush opens and closes the files that its input names. One that is gone has nothing to store.
func Flush() {
	paths, _ := io.ReadAll(os.Stdin)
	for name := range strings.SplitSeq(string(paths), "\x00") {
		if f, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0); err == nil {
			_ = f.Close()
		}
	}
}
