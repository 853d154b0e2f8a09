//go:build linux && amd64

package clock

import (
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// A thread is one that is, or was, traced.
type thread struct {
	// alone is set for a process that is let go once it has been patched.
	alone bool
	// patch is under way from an exec until the process has attached the page. Only the tracer touches it.
	patch *patch
	// bypasses says, for each kind of clock, what the thread has done that goes by the machine's.
	bypasses [2]string
}

// thread needs the lock.
func (c *Clock) thread(tid int) *thread {
	if c.threads[tid] == nil {
		c.threads[tid] = new(thread)
	}
	return c.threads[tid]
}

func (c *Clock) serve() {
	runtime.LockOSThread()
	for do := range c.work {
		do()
	}
}

// Follow puts on the clock whatever a child's first thread executes from now on, with all its descendants.
// If that works the thread must call Divert, unless it is alone: a Go program that starts no other, and so need not
// stay traced. If not, the clock counts as bypassed. The caller must hand all that wait4 reports to Waited.
func (c *Clock) Follow(pid int, alone bool) (followed bool) {
	options := unix.PTRACE_O_TRACEEXEC
	if !alone {
		options |= unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACESECCOMP
	}
	c.mu.Lock()
	c.thread(pid).alone = alone
	c.mu.Unlock()
	seized := make(chan error)
	c.work <- func() { seized <- ptrace(unix.PTRACE_SEIZE, pid, uintptr(options)) }
	err := <-seized
	if err != nil {
		c.bypassed(pid, "may not trace the program on this engine: "+err.Error(), wall, monotonic)
	}
	return err == nil
}

// Waited takes what wait4 reported of a thread.
func (c *Clock) Waited(tid int, status syscall.WaitStatus) {
	c.work <- func() {
		if status.Stopped() {
			// A request fails only if the thread has been killed meanwhile.
			_ = c.stopped(tid, status)
			return
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.threads, tid)
	}
}

// stopped lets a thread go on as it would have, had it not been traced.
func (c *Clock) stopped(tid int, status syscall.WaitStatus) error {
	c.mu.Lock()
	t := c.thread(tid)
	c.mu.Unlock()
	switch event, signal := int(status>>16), status.StopSignal(); {
	case event == unix.PTRACE_EVENT_EXEC:
		return c.executed(tid, t)
	case event == unix.PTRACE_EVENT_SECCOMP:
		c.diverted(tid)
	case event == unix.PTRACE_EVENT_STOP && signal != syscall.SIGTRAP:
		// Its process has been stopped, and stays so until SIGCONT.
		return ptrace(unix.PTRACE_LISTEN, tid, 0)
	case event == 0 && signal == syscall.SIGTRAP && t.patch != nil:
		err := t.patch.finish()
		t.patch = nil
		return c.patched(tid, t, err)
	case event == 0:
		return unix.PtraceCont(tid, int(signal))
	}
	return unix.PtraceCont(tid, 0)
}

func (c *Clock) executed(pid int, t *thread) error {
	// The thread that executed has taken the id of the first, and nothing else tells of its end.
	former, err := unix.PtraceGetEventMsg(pid)
	if err != nil {
		return err
	}
	c.mu.Lock()
	delete(c.threads, int(former))
	c.threads[pid], t.bypasses = t, [2]string{}
	c.mu.Unlock()
	if t.patch, err = beginPatch(pid, c.segment); err != nil {
		return c.patched(pid, t, err)
	}
	return unix.PtraceCont(pid, 0)
}

// patched lets a process run its program, on the machine's clock if the patch failed.
func (c *Clock) patched(pid int, t *thread, failure error) error {
	// A process that is being killed fails too, and no longer answers.
	if _, err := unix.PtraceGetEventMsg(pid); err != nil {
		return err
	}
	if failure != nil {
		c.bypassed(pid, "could not be given the clock: "+failure.Error(), wall, monotonic)
	}
	if t.alone {
		return unix.PtraceDetach(pid)
	}
	return unix.PtraceCont(pid, 0)
}

func ptrace(request, tid int, data uintptr) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
