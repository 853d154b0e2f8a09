//go:build linux

// Command supervisor is the first process of every node. It mounts the node's
// disks, and runs and breaks the application, as the harness tells it to.
// The package nodeapi describes its configuration and its protocol.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/aftershock/aftershock/images/harness/supervisor/internal/app"
	"github.com/aftershock/aftershock/images/harness/supervisor/internal/fusefs"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// stopGrace fits within the ten seconds that docker stop allows.
const stopGrace = 5 * time.Second

func main() {
	if os.Args[0] == app.LauncherName {
		app.Launch()
		os.Exit(127)
	}
	if os.Args[0] == fusefs.FlusherName {
		fusefs.Flush()
		return
	}
	if len(os.Args) == 3 && os.Args[1] == nodeapi.RouteArg {
		if err := netlink.RouteReplace(&netlink.Route{Gw: net.ParseIP(os.Args[2])}); err != nil {
			slog.Error("set the default route", "error", err)
			os.Exit(1)
		}
		return
	}
	stopped, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	if len(os.Args) > 1 && os.Args[1] == nodeapi.AnchorArg {
		<-stopped.Done()
		return
	}
	err := run(stopped)
	stop()
	if err != nil {
		slog.Error("supervisor failed", "error", err)
		os.Exit(1)
	}
}

func run(stopped context.Context) error {
	config, err := nodeapi.ParseConfig(os.Getenv)
	if err != nil {
		return err
	}
	inherited := os.Getenv(envMachine)
	// Not being dumpable keeps even an application that is root out of our /proc/1/environ.
	err = errors.Join(os.Unsetenv(envMachine), unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
	for name := range config.Env() {
		err = errors.Join(err, os.Unsetenv(name))
	}
	if err != nil {
		return fmt.Errorf("hide the configuration: %w", err)
	}
	// The zone's file could lie on a disk, which this process must not touch.
	time.Local = time.UTC
	// Its calls are many and small, and cost most across threads.
	runtime.GOMAXPROCS(1)

	door := &door{config: config, restart: make(chan struct{}, 1)}
	if inherited == "" {
		door.machine, err = newMachine(config)
	} else {
		door.machine, err = inheritMachine(inherited)
	}
	if err != nil {
		return err
	}
	if door.listener, err = door.machine.listen(); err != nil {
		return err
	}
	failed := make(chan error, 1)
	go func() {
		server := &http.Server{Handler: door, ReadHeaderTimeout: time.Minute}
		if err := server.Serve(door.listener); !errors.Is(err, net.ErrClosed) {
			failed <- err
		}
	}()
	select {
	case err := <-failed:
		return err
	case <-door.restart:
		return fmt.Errorf("restart: %w", door.machine.restart(config))
	case <-stopped.Done():
	}
	n := door.booted()
	if n == nil || n.off.Load() {
		return nil
	}
	_, err = n.shutdown(context.WithoutCancel(stopped), nodeapi.ShutdownRequest{Grace: stopGrace})
	return err
}
