// Deviceagent keeps a device's apps, volumes and base OS as its controller wants them.
// It is modelled on LF Edge EVE. Started as "deviceagent app ...", it is one of those apps.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

func main() {
	if len(os.Args) > 1 && os.Args[1] == appCommand {
		runApp()
		return
	}
	s, err := parseSettings(os.Args[1:], os.Stderr)
	if errors.Is(err, flag.ErrHelp) {
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "deviceagent:", err)
		os.Exit(2)
	}
	switch err := run(s); {
	case errors.Is(err, errReboot):
		slog.Info("rebooting")
		os.Exit(s.rebootStatus)
	case err != nil:
		slog.Error("stopped", "err", err)
		os.Exit(1)
	}
}

// runApp stands for a workload. It lives until it is signalled or its agent is gone.
func runApp() {
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func run(s settings) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()

	var ready atomic.Bool
	mux := http.NewServeMux()
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !ready.Load() {
			http.Error(w, "booting", http.StatusServiceUnavailable)
		}
	})
	server := &http.Server{Addr: s.listen, Handler: mux, ReadTimeout: s.pollTimeout}

	ended := make(chan error, 2)
	go func() { ended <- server.ListenAndServe() }()
	go func() { ended <- loop(ctx, s, &ready) }()
	select {
	case <-ctx.Done():
		// Nothing to wait for: the disk is consistent at every instant, and apps end with the agent.
		return nil
	case err := <-ended:
		return err
	}
}

// loop sets ready once the first pass has started whatever this boot is going to run.
func loop(ctx context.Context, s settings, ready *atomic.Bool) error {
	a, err := newAgent(s, time.Now)
	if err != nil {
		return err
	}
	defer a.apps.stopAll()
	defer ready.Store(false)
	for {
		if err := a.pass(ctx); err != nil {
			return err
		}
		ready.Store(true)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(s.pollInterval):
		}
	}
}
