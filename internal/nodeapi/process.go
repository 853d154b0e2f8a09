package nodeapi

import (
	"fmt"
	"time"
)

// Info describes one boot of a node.
type Info struct {
	// BootID is new at each start of the container. The application finds it in /proc/sys/kernel/random/boot_id.
	BootID string   `json:"bootId"`
	Disks  []string `json:"disks,omitempty"`
	// PID is the application's first process, or 0 when it is not running.
	PID int `json:"pid,omitempty"`
	// LastEvent is the Seq of the newest event. Read the stream that far before
	// ending the container, and no event is lost.
	LastEvent uint64 `json:"lastEvent"`
}

// Command says how to start the application.
type Command struct {
	// Argv[0] is looked up in the PATH of the application's environment.
	Argv []string `json:"argv"`
	// Env holds NAME=VALUE pairs, which override the container's environment.
	Env []string `json:"env,omitempty"`
	// User is user, uid, user:group, uid:gid or a mix, as in a Dockerfile. Empty is root.
	// A disk that is empty and belongs to root is given to this user.
	User string `json:"user,omitempty"`
	// Dir is the working directory, created if it is missing. Empty is the container's.
	Dir   string   `json:"dir,omitempty"`
	Clock Clocking `json:"clock,omitempty"`
}

// Exit says how the application's first process ended.
type Exit struct {
	PID int `json:"pid"`
	// Code is the exit status, or 128 plus the number of the fatal signal.
	Code int `json:"code"`
	// Signal names the fatal signal, such as SIGKILL, if there was one.
	Signal string `json:"signal,omitempty"`
	// Requested is true when Kill, Shutdown or PowerCut ended it.
	Requested bool `json:"requested,omitempty"`
}

func (e Exit) String() string {
	if e.Signal != "" {
		return "killed by " + e.Signal
	}
	return fmt.Sprintf("exit status %d", e.Code)
}

// Stopped is the outcome of Kill or Shutdown.
type Stopped struct {
	// Exit is nil when the application was not running.
	Exit *Exit `json:"exit,omitempty"`
}

// ShutdownRequest is the body of a Shutdown call.
type ShutdownRequest struct {
	Grace time.Duration `json:"grace"`
}

// Process is one live process of the node, other than the supervisor.
type Process struct {
	PID int `json:"pid"`
	// Parent is 1 for the application's first process and for orphans.
	Parent int      `json:"parent"`
	Argv   []string `json:"argv"`
	// State is the letter from /proc: R running, S sleeping, D in the kernel, T stopped.
	State string `json:"state"`
	// Busy is set unless all its threads sleep.
	Busy bool `json:"busy,omitempty"`
}
