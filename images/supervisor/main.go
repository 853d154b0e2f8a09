//go:build linux

// Command supervisor is the first process of every node. It mounts the node's
// disks, and then runs and breaks the application as the harness tells it to.
// The package nodeapi describes its configuration and its protocol.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/aftershock/aftershock/images/supervisor/internal/app"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// stopGrace fits within the ten seconds that docker stop allows.
const stopGrace = 5 * time.Second

func main() {
	if os.Args[0] == app.LauncherName {
		app.Launch()
		os.Exit(127)
	}
	if err := run(); err != nil {
		slog.Error("supervisor failed", "error", err)
		os.Exit(1)
	}
}

func run() error {
	config, err := nodeapi.ParseConfig(os.Getenv)
	if err != nil {
		return err
	}
	// Not being dumpable keeps even an application that is root out of our /proc/1/environ.
	err = errors.Join(
		os.Unsetenv(nodeapi.EnvToken), os.Unsetenv(nodeapi.EnvPort), os.Unsetenv(nodeapi.EnvDisks),
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0),
	)
	if err != nil {
		return fmt.Errorf("hide the configuration: %w", err)
	}
	// The zone's file could lie on a disk, which this process must not touch.
	time.Local = time.UTC
	stopped, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()

	n, err := boot(config.Disks)
	if err != nil {
		return err
	}
	server := &http.Server{
		Addr:              fmt.Sprintf(":%d", config.Port),
		Handler:           newHandler(n, config.Token),
		ReadHeaderTimeout: time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	select {
	case err := <-failed:
		return err
	case <-stopped.Done():
	}
	if n.off.Load() {
		return nil
	}
	_, err = n.shutdown(context.Background(), nodeapi.ShutdownRequest{Grace: stopGrace})
	return err
}
