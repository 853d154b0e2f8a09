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
	// Not being dumpable keeps even an application that is root out of our /proc/1/environ.
	err = errors.Join(
		os.Unsetenv(nodeapi.EnvToken), os.Unsetenv(nodeapi.EnvPort), os.Unsetenv(nodeapi.EnvDisks),
		os.Unsetenv(nodeapi.EnvBare), unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0),
	)
	if err != nil {
		return fmt.Errorf("hide the configuration: %w", err)
	}
	// The zone's file could lie on a disk, which this process must not touch.
	time.Local = time.UTC

	door := &door{config: config}
	server := &http.Server{
		Addr:              fmt.Sprintf(":%d", config.Port),
		Handler:           door,
		ReadHeaderTimeout: time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	select {
	case err := <-failed:
		return err
	case <-stopped.Done():
	}
	n := door.booted()
	if n == nil || n.off.Load() {
		return nil
	}
	_, err = n.shutdown(context.WithoutCancel(stopped), nodeapi.ShutdownRequest{Grace: stopGrace})
	return err
}
