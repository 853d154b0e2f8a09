//go:build linux

package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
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

// run runs a command to its end, with its output in the container's log.
func (c *children) run(args ...string) error {
	path, err := exec.LookPath(args[0])
	if err != nil {
		return err
	}
	exited := make(chan syscall.WaitStatus, 1)
	c.mu.Lock()
	pid, err := syscall.ForkExec(path, args, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
	if err == nil {
		c.waiting[pid] = exited
	}
	c.mu.Unlock()
	if err != nil {
		return fmt.Errorf("start %s: %w", args[0], err)
	}
	switch status := <-exited; {
	case status.Signaled():
		return fmt.Errorf("%s: %s", args[0], status.Signal())
	case status.ExitStatus() != 0:
		return fmt.Errorf("%s: exit status %d", args[0], status.ExitStatus())
	}
	return nil
}

// keepRunning never returns. It asks for the command line anew at each start.
func (c *children) keepRunning(command func() []string) {
	for {
		args := command()
		err := c.run(args...)
		log.Printf("%s ended (%v); starting it again", args[0], err)
		time.Sleep(500 * time.Millisecond)
	}
}
