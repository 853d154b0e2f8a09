//go:build linux && amd64

package clock

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	asks   = "asks the kernel itself for the time"
	sleeps = "sleeps until an absolute time, as C, Rust and Java do, which the kernel compares with its own clock"

	futexCommand, futexWaitBitset, futexRealtime = 0x7f, 9, 0x100
)

// A bypass is a system call that goes by the machine's clock, whatever the vDSO says.
type bypass struct {
	how string
	// clocks returns those that a call with these first two arguments goes by.
	clocks func(first, second uint64) []kind
}

// Go's runtime makes none of these calls: it sleeps for lengths of time.
var bypasses = map[uint64]bypass{
	unix.SYS_CLOCK_GETTIME:   {asks, byID},
	unix.SYS_GETTIMEOFDAY:    {asks, always(wall)},
	unix.SYS_TIME:            {asks, always(wall)},
	unix.SYS_CLOCK_NANOSLEEP: {sleeps, ifAbsolute(byID)},
	unix.SYS_TIMERFD_SETTIME: {sleeps, ifAbsolute(always(wall, monotonic))},
	unix.SYS_TIMER_SETTIME:   {sleeps, ifAbsolute(always(wall, monotonic))},
	unix.SYS_FUTEX_WAITV:     {sleeps, always(wall, monotonic)},
	unix.SYS_FUTEX: {sleeps, func(_, operation uint64) []kind {
		if operation&futexRealtime != 0 {
			return []kind{wall}
		}
		return []kind{monotonic}
	}},
}

func byID(id, _ uint64) []kind {
	if k, ok := kinds[int32(id)]; ok {
		return []kind{k}
	}
	return nil
}

func always(clocks ...kind) func(_, _ uint64) []kind {
	return func(_, _ uint64) []kind { return clocks }
}

func ifAbsolute(clocks func(_, _ uint64) []kind) func(_, _ uint64) []kind {
	return func(first, flags uint64) []kind {
		if flags&unix.TIMER_ABSTIME == 0 {
			return nil
		}
		return clocks(first, flags)
	}
}

// Divert makes this thread, and all that it starts, show their tracer each call that may bypass the clock.
// It takes SYS_ADMIN or no_new_privs.
func Divert() error {
	const (
		load, mask, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_ALU | unix.BPF_AND, unix.BPF_RET
		ifEqual            = unix.BPF_JMP | unix.BPF_JEQ

		numberAt, archAt, operationAt, timeoutAt = 0, 4, 24, 40
	)
	show := unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_TRACE}
	allow := unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_ALLOW}
	filter := []unix.SockFilter{
		{Code: load, K: archAt}, {Code: ifEqual, K: unix.AUDIT_ARCH_X86_64, Jt: 1}, allow,
		// Calls of futex are many, so only those that wait until some time are shown.
		{Code: load, K: numberAt}, {Code: ifEqual, K: unix.SYS_FUTEX, Jf: 9},
		{Code: load, K: operationAt}, {Code: mask, K: futexCommand}, {Code: ifEqual, K: futexWaitBitset, Jf: 5},
		{Code: load, K: timeoutAt}, {Code: ifEqual, Jf: 2}, {Code: load, K: timeoutAt + 4}, {Code: ifEqual, Jt: 1},
		show, allow,
	}
	for number := range bypasses {
		filter = append(filter, unix.SockFilter{Code: ifEqual, K: uint32(number), Jf: 1}, show)
	}
	filter = append(filter, allow)
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(program)))
	if errno != 0 {
		return fmt.Errorf("watch for calls that bypass the clock: %w", errno)
	}
	return nil
}

// diverted looks at the call that a thread is about to make.
func (c *Clock) diverted(tid int) {
	var regs unix.PtraceRegs
	if unix.PtraceGetRegs(tid, &regs) != nil {
		return
	}
	b, ok := bypasses[regs.Orig_rax]
	if !ok {
		return // The program has a filter of its own.
	}
	// The vDSO itself asks where it cannot read the hardware, and the stub then adds the offset.
	if clocks := b.clocks(regs.Rdi, regs.Rsi); len(clocks) > 0 && (b.how != asks || !inVDSO(tid, regs.Rip)) {
		c.bypassed(tid, b.how, clocks...)
	}
}
