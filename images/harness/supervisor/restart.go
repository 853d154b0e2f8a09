//go:build linux

package main

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/aftershock/aftershock/images/harness/supervisor/internal/app"
	"github.com/aftershock/aftershock/images/harness/supervisor/internal/rootfs"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// envMachine names the descriptor from which a supervisor reads what the one before it left.
const envMachine = "AFTERSHOCK_SUPERVISOR_MACHINE"

// A machine is what lasts as long as the container. A boot ends when the supervisor executes itself
// again, which loses its memory, its disks' servers and its connections as a killed container would.
type machine struct {
	// Port and SyncCalls are descriptors. SyncCalls is 0 until a boot has diverted them, which cannot be undone.
	Port, SyncCalls int
	// These are as the engine made them.
	WorkDir        string
	Mounts         []int
	Files, Devices rootfs.Inventory
}

func newMachine(config nodeapi.Config) (*machine, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{Port: config.Port})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	m := &machine{}
	if m.WorkDir, err = os.Getwd(); err != nil {
		return nil, err
	}
	raw, err := listener.SyscallConn()
	if err != nil {
		return nil, err
	}
	var dupErr error
	err = raw.Control(func(fd uintptr) { m.Port, dupErr = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	if err := errors.Join(err, dupErr); err != nil || config.Bare {
		return m, err
	}
	if m.Devices = rootfs.TakeInventory("/dev"); !config.Once {
		m.Files = rootfs.TakeInventory("/")
	}
	m.Mounts, err = rootfs.Mounts()
	return m, err
}

// inheritMachine clears away what is left of the last boot.
func inheritMachine(descriptor string) (*machine, error) {
	fd, err := strconv.Atoi(descriptor)
	if err != nil {
		return nil, err
	}
	left := os.NewFile(uintptr(fd), "machine")
	defer left.Close()
	m := &machine{}
	if err := gob.NewDecoder(left).Decode(m); err != nil {
		return nil, err
	}
	for _, fd := range m.descriptors() {
		syscall.CloseOnExec(fd)
	}
	app.KillLeftovers()
	if err := rootfs.UnmountAllBut(m.Mounts); err != nil {
		return nil, err
	}
	// A device that the program replaced stays so, and keeps the container from serving another run.
	_ = m.Devices.Restore("/dev")
	return m, nil
}

func (m *machine) descriptors() []int {
	if m.SyncCalls == 0 {
		return []int{m.Port}
	}
	return []int{m.Port, m.SyncCalls}
}

// listen accepts on the machine's port, at which calls wait from one boot to the next.
func (m *machine) listen() (net.Listener, error) {
	fd, err := unix.FcntlInt(uintptr(m.Port), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	port := os.NewFile(uintptr(fd), "port")
	defer port.Close()
	return net.FileListener(port)
}

// restart returns only if it fails.
func (m *machine) restart(config nodeapi.Config) error {
	// The new namespace is this thread's, which becomes the process.
	runtime.LockOSThread()
	app.KillAll()
	fd, err := unix.MemfdCreate("machine", 0)
	if err != nil {
		return err
	}
	left := os.NewFile(uintptr(fd), "machine")
	defer left.Close()
	err = gob.NewEncoder(left).Encode(m)
	_, seekErr := left.Seek(0, io.SeekStart)
	err = errors.Join(err, seekErr, unix.Unshare(unix.CLONE_NEWIPC))
	for _, fd := range m.descriptors() {
		_, inheritErr := unix.FcntlInt(uintptr(fd), unix.F_SETFD, 0)
		err = errors.Join(err, inheritErr)
	}
	if err != nil {
		return err
	}
	env := append(os.Environ(), fmt.Sprint(envMachine, "=", fd))
	for name, value := range config.Env() {
		env = append(env, name+"="+value)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	app.CountPIDsAfresh()
	return syscall.Exec(self, os.Args, env)
}
