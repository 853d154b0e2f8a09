package engine

import (
	"context"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/moby/moby/client"
)

const (
	watchdogFlag = "--aftershock-watchdog"
	// afterlife is how long the watchdog goes on sweeping once it finds nothing. The engine finishes the
	// requests of a dead owner, and a `docker run` that kind started outlives its parent.
	afterlife = 25 * time.Second
	// patience is how long the watchdog tries an engine that does not answer.
	patience = 10 * time.Minute
)

// The watchdog is this executable started again. It takes over here, so that a user's test binary or
// command needs no line for it in its main.
func init() {
	if len(os.Args) == 3 && os.Args[1] == watchdogFlag {
		// A signal to the whole job must end the owner and leave us time to clean up after it.
		signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		watch(os.Stdin, os.Args[2])
		os.Exit(0)
	}
}

// watchdog is the owner's end of a pipe to a process that sweeps when the pipe closes, as it does
// however the owner ends. A byte sent first calls that off.
type watchdog struct{ pipe io.WriteCloser }

func startWatchdog(owner, endpoint string) (*watchdog, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// Its output goes nowhere: whoever reads the owner's must not have to wait for it.
	cmd := exec.Command(executable, watchdogFlag, owner)
	cmd.Env = append(os.Environ(), client.EnvOverrideHost+"="+endpoint)
	cmd.SysProcAttr = detached()
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go cmd.Wait() //nolint:errcheck // This only reaps it.
	return &watchdog{pipe: pipe}, nil
}

// disarm ends the watchdog with no sweep. An error would mean that it has ended already.
func (w *watchdog) disarm() {
	_, _ = w.pipe.Write([]byte{0})
	w.release()
}

// release has the watchdog sweep now, unless it was disarmed.
func (w *watchdog) release() { _ = w.pipe.Close() }

func watch(pipe io.Reader, owner string) {
	if n, _ := pipe.Read(make([]byte, 1)); n > 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for last := time.Now(); time.Since(last) < afterlife; {
		removeTemporary(owner)
		if !sweptClean(ctx, owner) {
			last = time.Now()
		}
		if pause(ctx, time.Second) != nil {
			return
		}
	}
}

// removeTemporary removes the owner's temporary files, such as the kubeconfig that kind writes.
func removeTemporary(owner string) {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "aftershock-"+owner+"-") {
			_ = os.RemoveAll(filepath.Join(os.TempDir(), entry.Name()))
		}
	}
}

// sweptClean removes what the owner has, and reports whether that is known to have been nothing.
// Errors have no reader, and the next sweep tries again.
func sweptClean(ctx context.Context, owner string) bool {
	dialing, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	docker, err := dial(dialing)
	if err != nil {
		return false
	}
	defer docker.Close()
	e := &Engine{Client: docker, Owner: owner, timeout: Timeout}
	found, err := e.Owned(ctx)
	_ = e.removeAll(ctx, found)
	return err == nil && len(found) == 0
}
