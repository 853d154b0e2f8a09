//go:build linux

package app

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"

	"github.com/moby/sys/user"
	"golang.org/x/sys/unix"

	"github.com/aftershock/aftershock/images/harness/supervisor/internal/clock"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// LauncherName is the argv[0] with which the supervisor runs itself to call Launch.
const LauncherName = "aftershock-launcher"

// The launcher's descriptors after the standard three.
const (
	commandFD = 3 + iota
	complaintFD
)

// greeting precedes any complaint. It says that the launcher's own exec is over, so that a tracer sees only the next.
const greeting = "\n"

// Capabilities, seccomp filters and a tracer belong to a thread. This keeps the launcher on its first.
func init() {
	if os.Args[0] == LauncherName {
		runtime.LockOSThread()
	}
}

// defaultPath is what Docker gives an image that sets no PATH.
const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Launch turns this process into the application, and returns only after it has
// told the supervisor why it could not. It is a process of its own because the
// directory or the program may be on a disk, which the supervisor must not touch.
func Launch() {
	syscall.CloseOnExec(commandFD)
	syscall.CloseOnExec(complaintFD)
	complaints := os.NewFile(complaintFD, "complaint")
	_, _ = fmt.Fprint(complaints, greeting)
	var command nodeapi.Command
	err := json.NewDecoder(os.NewFile(commandFD, "command")).Decode(&command)
	if err == nil {
		err = execute(command)
	}
	_, _ = fmt.Fprint(complaints, err) // There is no one else to tell.
}

// LookupUser resolves a user as Docker spells it, against the image's own files.
func LookupUser(spec string) (*user.ExecUser, error) {
	u, err := user.GetExecUserPath(spec, &user.ExecUser{Home: "/"}, "/etc/passwd", "/etc/group")
	if err != nil {
		return nil, fmt.Errorf("user %q: %w: name one that the image has, or give a number", spec, err)
	}
	return u, nil
}

func execute(command nodeapi.Command) error {
	u, err := LookupUser(command.User)
	if err != nil {
		return err
	}
	if err := setEnvironment(command.Env, u); err != nil {
		return err
	}
	if err = os.MkdirAll(command.Dir, 0o755); err == nil {
		err = os.Chdir(command.Dir)
	}
	if err != nil {
		return fmt.Errorf("working directory: %w", err)
	}
	if command.Clock == nodeapi.MovableClock {
		if err := clock.Divert(); err != nil {
			return err
		}
	}
	if err := errors.Join(drop(unix.CAP_SYS_ADMIN), drop(unix.CAP_SYS_PTRACE)); err != nil {
		return fmt.Errorf("give up the supervisor's capabilities: %w", err)
	}
	// As under Docker, the user owns the output pipes and so can open /dev/stdout.
	err = errors.Join(
		syscall.Fchown(syscall.Stdout, u.Uid, u.Gid), syscall.Fchown(syscall.Stderr, u.Uid, u.Gid),
		syscall.Setgroups(u.Sgids), syscall.Setgid(u.Gid), syscall.Setuid(u.Uid),
	)
	if err != nil {
		return fmt.Errorf("become user %d:%d: %w", u.Uid, u.Gid, err)
	}
	program, err := exec.LookPath(command.Argv[0])
	if err != nil {
		return err
	}
	return fmt.Errorf("execute %s: %w", program, syscall.Exec(program, command.Argv, os.Environ()))
}

// drop keeps from the program, even if it is root, a capability with which the supervisor mounts or traces.
func drop(capability uintptr) error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	sets[0].Inheritable &^= 1 << capability
	return errors.Join(unix.Capset(&header, &sets[0]), unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0))
}

func setEnvironment(pairs []string, u *user.ExecUser) error {
	// Docker sets HOME for the container's user, which is the supervisor's root, unless the image has its own.
	root, err := LookupUser("0")
	if err != nil {
		return err
	}
	var defaults []string
	if home := os.Getenv("HOME"); home == "" || home == root.Home {
		defaults = append(defaults, "HOME="+u.Home)
	}
	if os.Getenv("PATH") == "" {
		defaults = append(defaults, "PATH="+defaultPath)
	}
	for _, pair := range append(defaults, pairs...) {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || os.Setenv(name, value) != nil {
			return fmt.Errorf("environment variable %q is not of the form NAME=VALUE", pair)
		}
	}
	return nil
}
