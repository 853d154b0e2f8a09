package engine

import "syscall"

// detached puts a child out of reach of a Ctrl-C in its parent's console.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
