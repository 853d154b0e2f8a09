//go:build unix

package engine

import "syscall"

// detached puts a child out of reach of the terminal, and of a signal to its parent's process group.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
