//go:build linux

package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// children starts processes and reaps every child, orphans included. Process 1 has to wait for any pid, which would
// steal the results that os/exec waits for, so all waiting is done here.
type children struct {
	mu      sync.Mutex
	waiting map[int]chan syscall.WaitStatus
}

func newChildren() *children {
	c := &children{waiting: map[int]chan syscall.WaitStatus{}}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for range exits {
			c.reap()
		}
	}()
	return c
}

func (c *children) reap() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return
		}
		if exited, ok := c.waiting[pid]; ok {
			exited <- status
			delete(c.waiting, pid)
		}
	}
}

// start starts a command, with its output in the container's log. wait returns once it has ended.
func (c *children) start(args []string) (pid int, wait func() error, err error) {
	path, err := exec.LookPath(args[0])
	if err != nil {
		return 0, nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	pid, err = syscall.ForkExec(path, args, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
	if err != nil {
		return 0, nil, fmt.Errorf("start %s: %w", args[0], err)
	}
	exited := make(chan syscall.WaitStatus, 1)
	c.waiting[pid] = exited
	return pid, func() error {
		switch status := <-exited; {
		case status.Signaled():
			return fmt.Errorf("%s: %s", args[0], status.Signal())
		case status.ExitStatus() != 0:
			return fmt.Errorf("%s: exit status %d", args[0], status.ExitStatus())
		}
		return nil
	}, nil
}

func (c *children) run(args ...string) error {
	_, wait, err := c.start(args)
	if err != nil {
		return err
	}
	return wait()
}

// keepRunning starts a daemon again whenever it ends, and never returns. To restart one, kill the process in /run/NAME.pid.
func (c *children) keepRunning(command func() []string) {
	for {
		args := command()
		pid, wait, err := c.start(args)
		if err == nil {
			err = errors.Join(os.WriteFile("/run/"+args[0]+".pid", []byte(strconv.Itoa(pid)), 0o644), wait())
		}
		log.Printf("%s ended (%v); starting it again", args[0], err)
		time.Sleep(200 * time.Millisecond)
	}
}
