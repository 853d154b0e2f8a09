package main

import (
	"context"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/aftershock/aftershock/images/internal/deviceapi"
)

// appCommand is the first argument of this program when it runs as an app.
const appCommand = "app"

// apps are the agent's child processes.
type apps struct {
	program    string
	volumesDir string
	stopGrace  time.Duration
	processes  map[string]*process
}

type process struct {
	app       deviceapi.App
	terminate context.CancelFunc
	exited    chan struct{}
	// foundDead is when a pass first saw that it had ended by itself.
	foundDead time.Time
}

func newApps(volumesDir string, stopGrace time.Duration) (*apps, error) {
	program, err := os.Executable()
	return &apps{program: program, volumesDir: volumesDir, stopGrace: stopGrace, processes: map[string]*process{}}, err
}

func (p *process) alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// running lists the live apps by name.
func (a *apps) running() []deviceapi.App {
	var list []deviceapi.App
	for _, name := range slices.Sorted(maps.Keys(a.processes)) {
		if p := a.processes[name]; p.alive() {
			list = append(list, p.app)
		}
	}
	return list
}

func (a *apps) runs(app deviceapi.App) bool {
	p := a.processes[app.Name]
	return p != nil && p.alive() && p.app.Equal(app)
}

func (a *apps) start(app deviceapi.App) error {
	args := []string{appCommand, "--app-name=" + app.Name, "--app-version=" + app.Version}
	for _, name := range app.Volumes {
		args = append(args, "--volume="+filepath.Join(a.volumesDir, name))
	}
	ctx, terminate := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, a.program, args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = a.stopGrace
	// The pipe closes when the agent dies, however it dies, so the next agent meets no orphan.
	_, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		terminate()
		return err
	}
	slog.Info("app started", "name", app.Name, "version", app.Version)
	p := &process{app: app, terminate: terminate, exited: make(chan struct{})}
	a.processes[app.Name] = p
	go func() {
		defer close(p.exited)
		defer terminate()
		_ = cmd.Wait() // However it ended, a later pass starts it again if it is wanted.
		slog.Info("app ended", "name", app.Name, "how", cmd.ProcessState.String())
	}()
	return nil
}

// stop returns once the app is gone, and its volumes are therefore free.
func (a *apps) stop(name string) {
	p := a.processes[name]
	p.terminate()
	<-p.exited
	delete(a.processes, name)
}

func (a *apps) stopAll() {
	for name := range a.processes {
		a.stop(name)
	}
}
