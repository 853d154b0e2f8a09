//go:build linux

package app

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/aftershock/aftershock/internal/nodeapi"
)

const longestLine = 256 << 10

// Start runs the application and returns its pid once it has been executed. The command must name a directory.
func (a *App) Start(command nodeapi.Command) (int, error) {
	if len(command.Argv) == 0 {
		return 0, errors.New("there is no command: give one, or use an image with an entry point")
	}
	// The pipes are the launcher's stdout, stderr, command and complaint.
	var readers, writers [4]*os.File
	for i := range readers {
		var err error
		if readers[i], writers[i], err = os.Pipe(); err != nil {
			closeAll(append(readers[:i:i], writers[:i]...)...)
			return 0, err
		}
	}
	stdout, stderr, commands, complaints := readers[0], readers[1], writers[2], readers[3]
	theirs := []*os.File{os.Stdin, writers[0], writers[1], readers[2], writers[3]}
	r, err := a.fork(theirs)
	closeAll(theirs[1:]...)
	if err != nil {
		closeAll(stdout, stderr, commands, complaints)
		return 0, err
	}

	// If the launcher has been killed these fail, and its exit is reported as the application's.
	_, _ = complaints.Read(make([]byte, len(greeting)))
	if !a.follow(r.pid, command.Clock) {
		command.Clock = nodeapi.MachineClock
	}
	_ = json.NewEncoder(commands).Encode(command)
	complaint, _ := io.ReadAll(complaints)
	closeAll(commands, complaints)

	if r.started = len(complaint) == 0; r.started {
		a.log.Add(nodeapi.Event{Kind: nodeapi.EventStarted, PID: r.pid})
	}
	go func() {
		var copying sync.WaitGroup
		copying.Go(func() { a.copyLines("stdout", stdout, os.Stdout) })
		copying.Go(func() { a.copyLines("stderr", stderr, os.Stderr) })
		copying.Wait()
		close(r.drained)
	}()
	if !r.started {
		<-r.done
		return 0, errors.New(string(complaint))
	}
	return r.pid, nil
}

// follow puts the launcher on the clock, if the application is to be. A failure matters only when the clock is set.
func (a *App) follow(pid int, clocking nodeapi.Clocking) bool {
	if clocking == nodeapi.MachineClock {
		return false
	}
	c, err := a.Clock()
	return err == nil && c.Follow(pid, clocking == nodeapi.MovableClockAlone)
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // Closing a pipe loses nothing.
	}
}

// fork starts the launcher. The lock keeps the reaper from seeing its pid before we do.
func (a *App) fork(files []*os.File) (*run, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.current != nil {
		return nil, nodeapi.ErrRunning
	}
	attr := &syscall.ProcAttr{Env: os.Environ(), Sys: &syscall.SysProcAttr{Setsid: true}}
	for _, f := range files {
		attr.Files = append(attr.Files, f.Fd())
	}
	pid, err := syscall.ForkExec("/proc/self/exe", []string{LauncherName}, attr)
	if err != nil {
		return nil, fmt.Errorf("start the launcher: %w", err)
	}
	a.current = &run{pid: pid, drained: make(chan struct{}), done: make(chan struct{})}
	return a.current, nil
}

// copyLines logs each line of from, and may copy it to the container's own output.
func (a *App) copyLines(stream string, from *os.File, to io.Writer) {
	defer closeAll(from)
	r := bufio.NewReaderSize(from, longestLine)
	for {
		line, err := r.ReadSlice('\n')
		if len(line) > 0 {
			text := bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
			a.log.Add(nodeapi.Event{Kind: nodeapi.EventLog, Stream: stream, Line: string(text)})
			if a.echo {
				_, _ = to.Write(line) // The event is the record; this copy is a courtesy.
			}
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}
