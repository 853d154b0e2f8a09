// Evenode boots LF Edge EVE's own agents in a container, and stands in for the parts of EVE that need a machine. It
// belongs in an image beside EVE's zedbox, containerd and qemu-img.
//
// The stand-ins decide nothing: they publish fixed facts, and run a process for each domain that zedmanager activates.
// The program is also that process, as "guest", and the command "zboot".
package main

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// rebootStatus is the exit status after one of EVE's programs has died, for which its watchdog reboots a device.
const rebootStatus = 75

var errDied = errors.New("a program of EVE's ended")

func main() {
	var err error
	switch filepath.Base(os.Args[0]) {
	case "guest":
		err = guest(os.Args[1:], os.Stdin, os.Stdout)
	case "zboot":
		err = zboot(os.Args[1:], os.Stdout)
	default:
		err = run()
	}
	if err != nil {
		slog.Error("stopped", "err", err)
		if errors.Is(err, errDied) {
			os.Exit(rebootStatus)
		}
		os.Exit(1)
	}
}

func run() error {
	m := machine{root: "/"}
	listen := flag.String("listen", ":8080", "address that answers once zedagent has polled or given up")
	flag.StringVar(&m.zedbox, "zedbox", "/opt/zededa/bin/zedbox", "EVE's program")
	flag.StringVar(&m.address, "address", "", "the device's IP address")
	flag.StringVar(&m.version, "os-version", "15.0.0-kvm-amd64", "the version that it claims to have booted")
	flag.StringVar(&m.bootID, "boot-id", "", "an id that is new at each boot")
	flag.StringVar(&m.bootReason, "boot-reason", "", `why it booted, such as "watchdog"`)
	flag.Parse()
	if m.address == "" || m.bootID == "" || flag.NArg() > 0 {
		return errors.New("evenode takes no arguments, and needs --address and --boot-id")
	}
	if err := m.check(); err != nil {
		return err
	}
	if err := m.prepare(); err != nil {
		return err
	}
	asked, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	g, ctx := errgroup.WithContext(asked)
	b := bus(m.path("run"))
	if err := standIn(ctx, g, b, m.address); err != nil {
		return err
	}
	g.Go(func() error { return m.startAgents(ctx, g, b) })
	g.Go(func() error { return serveReadiness(ctx, b, *listen) })
	if err := g.Wait(); asked.Err() == nil {
		return err
	}
	return nil
}

// serveReadiness answers 503 until zedagent has published the outcome of a poll.
func serveReadiness(ctx context.Context, b bus, address string) error {
	var polled atomic.Bool
	server := &http.Server{Addr: address, ReadTimeout: time.Minute}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !polled.Load() {
			http.Error(w, "zedagent has not polled yet", http.StatusServiceUnavailable)
		}
	})
	g, ctx := errgroup.WithContext(ctx)
	g.Go(server.ListenAndServe)
	context.AfterFunc(ctx, func() { _ = server.Close() })
	g.Go(func() error {
		return subscribe(ctx, b, "zedagent", "ZedAgentStatus", func(_ string, s *struct{ ConfigGetStatus int }) error {
			if s != nil && s.ConfigGetStatus != 0 {
				polled.Store(true)
			}
			return nil
		})
	})
	return g.Wait()
}
