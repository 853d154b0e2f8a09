//go:build linux

// Package synccalls intercepts sync and syncfs, of which the kernel tells a FUSE file system nothing.
// It uses seccomp's user notification, which Linux has in this form since 5.7.
package synccalls

import (
	"errors"
	"fmt"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An abi holds the numbers of the two calls for programs of one architecture.
type abi struct{ arch, sync, syncfs uint32 }

var abis = []abi{
	{unix.AUDIT_ARCH_X86_64, 162, 306},
	{unix.AUDIT_ARCH_I386, 36, 344},
	{unix.AUDIT_ARCH_AARCH64, 81, 267},
	{unix.AUDIT_ARCH_ARM, 36, 373},
}

// notification is the kernel's seccomp_notif, and response its seccomp_notif_resp.
type notification struct {
	id           uint64
	_, _         uint32
	number, arch uint32
	_            [7]uint64
}

type response struct {
	id    uint64
	_     int64
	errno int32
	_     uint32
}

// Call is a call of sync or syncfs that waits for its answer.
type Call struct {
	// CanFail is false for sync, which has no way to report an error.
	CanFail bool
	// Abandoned reports whether the caller has stopped waiting.
	Abandoned func() bool
}

// Listener is the descriptor that receives the calls.
type Listener int

// Listen diverts the calls of this process, which must make none, and of all that it starts from now on.
// It takes SYS_ADMIN, and its descendants need no privilege. It returns a Listener's descriptor.
func Listen() (int, error) {
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER |
		unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH
	// From Linux 5.19 a call that we have received can be ended only by a kill, as the real one can.
	fd, errno := install(flags | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errno == syscall.EINVAL {
		fd, errno = install(flags)
	}
	if errno != 0 {
		return 0, fmt.Errorf("seccomp user notification: %w", errno)
	}
	return int(fd), nil
}

func install(flags uintptr) (uintptr, syscall.Errno) {
	const (
		load, ifEqual, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_RET
		numberAt, archAt      = 0, 4
	)
	var filter []unix.SockFilter
	for _, a := range abis {
		filter = append(filter,
			unix.SockFilter{Code: load, K: archAt},
			unix.SockFilter{Code: ifEqual, K: a.arch, Jf: 4},
			unix.SockFilter{Code: load, K: numberAt},
			unix.SockFilter{Code: ifEqual, K: a.sync, Jt: 1},
			unix.SockFilter{Code: ifEqual, K: a.syncfs, Jf: 1},
			unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_USER_NOTIF},
		)
	}
	filter = append(filter, unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_ALLOW})
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(program)))
	return fd, errno
}

// Serve answers each call with what sync returns for it. It returns only if the kernel refuses to go on.
func (l Listener) Serve(sync func(Call) syscall.Errno) error {
	for {
		var n notification
		switch err := l.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)); {
		case err == nil:
			go l.answer(n, sync)
		case errors.Is(err, syscall.ENOENT):
			// A signal ended the call before we had it. A caller of sync cannot tell, and trusts its data to be stored.
			go func() { _ = sync(Call{Abandoned: func() bool { return false }}) }()
		default:
			return fmt.Errorf("receive a call of sync: %w", err)
		}
	}
}

func (l Listener) answer(n notification, sync func(Call) syscall.Errno) {
	call := Call{Abandoned: func() bool {
		return l.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&n.id)) != nil
	}}
	for _, a := range abis {
		call.CanFail = call.CanFail || a.arch == n.arch && a.syncfs == n.number
	}
	reply := response{id: n.id, errno: -int32(sync(call))}
	_ = l.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&reply)) // It fails only when the caller has left.
}

func (l Listener) ioctl(request uintptr, arg unsafe.Pointer) error {
	for {
		switch _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(l), request, uintptr(arg)); errno {
		case 0:
			return nil
		case syscall.EINTR:
		default:
			return errno
		}
	}
}
