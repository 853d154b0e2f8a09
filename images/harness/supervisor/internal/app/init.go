//go:build linux

package app

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/aftershock/aftershock/images/harness/supervisor/internal/proc"
)

// isInit is true within a container of our own, and only there is it safe to signal every process.
func isInit() bool { return os.Getpid() == 1 && os.Geteuid() == 0 }

// signalAll reaches every process but this one, at once.
func signalAll(sig syscall.Signal) {
	if isInit() {
		_ = syscall.Kill(-1, sig) // It fails only if there is none.
	}
}

// KillAll sends SIGKILL to every other process of the container.
func KillAll() { signalAll(syscall.SIGKILL) }

// KillLeftovers returns once the processes of an earlier boot are gone. It is called before New.
func KillLeftovers() {
	for ; isInit() && len(proc.Threads()) > 0; time.Sleep(pollInterval) {
		KillAll()
	}
	for pid := 1; pid > 0; {
		pid, _ = syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
	}
}

// CountPIDsAfresh has the container's next processes get low ids again, as after any boot: a stale pid file then
// names a live process. A kernel that has no such counter goes on counting.
func CountPIDsAfresh() {
	// The counter is this container's own, but the engine's /proc is read-only there.
	if isInit() && unix.Mount("proc", "/dev", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "") == nil {
		_ = os.WriteFile("/dev/sys/kernel/ns_last_pid", []byte("1"), 0)
		_ = unix.Unmount("/dev", unix.MNT_DETACH)
	}
}
