//go:build linux

// Package app runs the application as the child of a container's first process.
// Every other process of the container counts as part of it.
package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/aftershock/aftershock/images/harness/supervisor/internal/clock"
	"github.com/aftershock/aftershock/images/harness/supervisor/internal/proc"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// pollInterval paces the reading of /proc, which gives no notice of a change.
const pollInterval = 2 * time.Millisecond

// App is the application, running or not. It is safe for concurrent use.
type App struct {
	log         *nodeapi.Journal
	echo        bool
	abandonHeld func()

	mu      sync.Mutex
	current *run
	// clock is nil until it is needed.
	clock *clock.Clock
}

// run is one life of the application.
type run struct {
	pid int
	// started is false if the launcher failed. It is set before drained is closed.
	started bool
	// requested, ended and exit are guarded by the App's lock until done is closed.
	requested, ended bool
	exit             nodeapi.Exit
	// drained is closed when all the output is logged, and done when the exit is too.
	drained, done chan struct{}
}

// New starts reaping children. abandonHeld must end the held disk operations,
// without which their killed callers cannot die. With echo, the output is copied to the container's.
func New(log *nodeapi.Journal, echo bool, abandonHeld func()) (*App, error) {
	if !isInit() {
		return nil, errors.New("the supervisor must be the first process of a container, as root: make it the entry point, with no init")
	}
	a := &App{log: log, echo: echo, abandonHeld: abandonHeld}
	children := make(chan os.Signal, 1)
	signal.Notify(children, syscall.SIGCHLD)
	go func() {
		for range children {
			a.reap()
		}
	}()
	return a, nil
}

func (a *App) reap() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return
		}
		if a.clock != nil {
			a.clock.Waited(pid, status)
		}
		if r := a.current; r != nil && r.pid == pid && !status.Stopped() {
			r.ended = true
			r.exit = nodeapi.Exit{PID: pid, Code: status.ExitStatus(), Requested: r.requested}
			if status.Signaled() {
				r.exit.Code, r.exit.Signal = 128+int(status.Signal()), unix.SignalName(status.Signal())
			}
			go a.finish(r)
		}
	}
}

// finish ends what the first process left behind, as a container would, and logs the exit.
func (a *App) finish(r *run) {
	for len(proc.Threads()) > 0 {
		signalAll(syscall.SIGKILL)
		a.abandonHeld()
		time.Sleep(pollInterval)
	}
	<-r.drained
	a.mu.Lock()
	defer a.mu.Unlock()
	if r.started {
		a.log.Add(nodeapi.Event{Kind: nodeapi.EventExited, Exit: &r.exit})
	}
	a.current = nil
	close(r.done)
}

// Clock returns the clock of an application that is started with a movable one.
func (a *App) Clock() (_ *clock.Clock, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.clock == nil {
		a.clock, err = clock.New(a.log)
	}
	return a.clock, err
}

// PID returns the application's first process, or 0.
func (a *App) PID() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.current == nil {
		return 0
	}
	return a.current.pid
}

// Ending is the end of an application that has been signalled.
type Ending struct {
	app *App
	run *run
}

// Kill sends SIGKILL to every process and returns at once.
func (a *App) Kill() Ending {
	return a.end(func(int) { signalAll(syscall.SIGKILL) })
}

func (a *App) end(send func(pid int)) Ending {
	a.mu.Lock()
	defer a.mu.Unlock()
	if r := a.current; r != nil && !r.ended {
		r.requested = true
		send(r.pid)
	}
	return Ending{a, a.current}
}

// Wait returns once every process is gone. The exit is nil if none was running.
func (e Ending) Wait(ctx context.Context) (*nodeapi.Exit, error) {
	for e.run != nil {
		// A dying process may be caught again, in the close of a file.
		e.app.mu.Lock()
		if e.app.current == e.run {
			e.app.abandonHeld()
		}
		e.app.mu.Unlock()
		select {
		case <-e.run.done:
			return &e.run.exit, nil
		case <-ctx.Done():
			return nil, fmt.Errorf("wait for the application to die: %w", ctx.Err())
		case <-time.After(pollInterval):
		}
	}
	return nil, nil
}

// Shutdown sends SIGTERM to the first process, and kills all once grace has passed.
func (a *App) Shutdown(ctx context.Context, grace time.Duration) (*nodeapi.Exit, error) {
	ending := a.end(func(pid int) {
		_ = syscall.Kill(pid, syscall.SIGTERM) // It is not reaped yet, so it exists.
		signalAll(syscall.SIGCONT)
	})
	if ending.run == nil {
		return nil, nil
	}
	select {
	case <-ending.run.done:
	case <-ctx.Done():
		return nil, fmt.Errorf("wait for the application to exit: %w", ctx.Err())
	case <-time.After(grace):
		a.Kill()
	}
	return ending.Wait(ctx)
}
