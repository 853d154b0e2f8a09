//go:build linux

// Package proc reads the state of processes from /proc.
package proc

import (
	"bytes"
	"fmt"
	"iter"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/aftershock/aftershock/internal/nodeapi"
)

// Thread is one thread of a process.
type Thread struct {
	PID, TID int
	// State is the letter that /proc gives.
	State string
}

// status returns the fields of a thread's status file, or none if the thread is gone.
func status(tid int) map[string]string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", tid))
	fields := map[string]string{}
	for line := range strings.Lines(string(text)) {
		name, value, _ := strings.Cut(line, ":")
		fields[name], _, _ = strings.Cut(strings.TrimSpace(value), " ")
	}
	return fields
}

// stat returns a thread's state and its process's parent, or nothing if it is gone. Observers ask
// for every thread many times a second, and this file costs far less than the status.
func stat(pid, tid int) (state string, parent int) {
	fd, err := syscall.Open(fmt.Sprintf("/proc/%d/task/%d/stat", pid, tid), syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return "", 0
	}
	defer syscall.Close(fd)
	var start [128]byte
	n, _ := syscall.Read(fd, start[:])
	text := start[:max(n, 0)]
	// They follow the name, which may hold anything.
	_, _ = fmt.Sscan(string(text[bytes.LastIndexByte(text, ')')+1:]), &state, &parent)
	return state, parent
}

// ids returns the numeric names in dir in order, or none if its process is gone.
func ids(dir string) []int {
	entries, _ := os.ReadDir(dir)
	var found []int
	for _, e := range entries {
		if id, err := strconv.Atoi(e.Name()); err == nil {
			found = append(found, id)
		}
	}
	slices.Sort(found)
	return found
}

// others returns the pid of every process but this one, in order.
func others() []int {
	return slices.DeleteFunc(ids("/proc"), func(pid int) bool { return pid == os.Getpid() })
}

// Live yields the live threads of a process.
func Live(pid int) iter.Seq[Thread] {
	return func(yield func(Thread) bool) {
		for _, tid := range ids(fmt.Sprintf("/proc/%d/task", pid)) {
			if state, _ := stat(pid, tid); state != "" && state != "Z" && state != "X" && !yield(Thread{PID: pid, TID: tid, State: state}) {
				return
			}
		}
	}
}

// Threads lists the live threads of every process but this one, by pid.
func Threads() (threads []Thread) {
	for _, pid := range others() {
		threads = slices.AppendSeq(threads, Live(pid))
	}
	return threads
}

// Processes lists every live process but this one, by pid.
func Processes() []nodeapi.Process {
	var processes []nodeapi.Process
	for _, pid := range others() {
		threads := slices.Collect(Live(pid))
		if len(threads) == 0 {
			continue
		}
		t, busy := threads[0], slices.ContainsFunc(threads, func(t Thread) bool { return t.State != "S" })
		state, parent := stat(pid, t.TID)
		cmdline, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", t.TID))
		if state == "" || err != nil {
			continue // It has just ended.
		}
		argv := strings.Split(strings.TrimRight(string(cmdline), "\x00"), "\x00")
		processes = append(processes, nodeapi.Process{PID: t.PID, Parent: parent, Argv: argv, State: t.State, Busy: busy})
	}
	return processes
}

// Doomed reports whether SIGKILL is pending for a thread. The kernel also marks
// threads so when another thread of their process exits.
func Doomed(tid int) bool {
	fields := status(tid)
	for _, name := range []string{"SigPnd", "ShdPnd"} {
		if pending, err := strconv.ParseUint(fields[name], 16, 64); err == nil && pending&(1<<(syscall.SIGKILL-1)) != 0 {
			return true
		}
	}
	return false
}

// Leads reports whether a thread is the first of its process.
func Leads(tid int) bool { return status(tid)["Tgid"] == strconv.Itoa(tid) }

// Catches reports whether a thread has handlers for all these signals.
func Catches(tid int, signals ...syscall.Signal) bool {
	caught, _ := strconv.ParseUint(status(tid)["SigCgt"], 16, 64) // A thread that is gone has none.
	return !slices.ContainsFunc(signals, func(s syscall.Signal) bool { return caught&(1<<(s-1)) == 0 })
}

// Call returns the number of the system call in which a thread waits, or -1.
func Call(tid int) int {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/syscall", tid))
	first, _, _ := strings.Cut(string(text), " ")
	if number, err := strconv.Atoi(first); err == nil {
		return number
	}
	return -1
}
