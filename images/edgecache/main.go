// Command edgecache is the reference edge cache: an HTTP proxy between Kubernetes clients and the API server that
// keeps what it relays on disk, and answers reads from there while the API server is out of reach.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/aftershock/aftershock/images/edgecache/internal/defect"
	"github.com/aftershock/aftershock/images/edgecache/internal/proxy"
	"github.com/aftershock/aftershock/images/edgecache/internal/store"
)

type options struct {
	listen, kubeconfig, dir     string
	probe                       proxy.Probe
	headerTimeout, drainTimeout time.Duration
	defects                     defect.Set
}

func main() {
	var o options
	flag.StringVar(&o.listen, "listen", "127.0.0.1:10261", "address for clients, which speak plain HTTP")
	flag.StringVar(&o.kubeconfig, "kubeconfig", "", "kubeconfig that names the API server (required)")
	flag.StringVar(&o.dir, "cache-dir", "", "directory that holds the cache (required)")
	flag.DurationVar(&o.probe.Interval, "probe-interval", 2*time.Second, "time between probes of the API server")
	flag.DurationVar(&o.probe.Timeout, "probe-timeout", 5*time.Second, "time after which a silent probe has failed")
	flag.DurationVar(&o.headerTimeout, "header-timeout", 30*time.Second, "time that a client has to send its request's headers")
	flag.DurationVar(&o.drainTimeout, "drain-timeout", 10*time.Second, "longest wait for queued disk writes at exit")
	flag.Var(&o.defects, "defects", "comma-separated bugs to switch on")
	flag.Parse()
	if o.kubeconfig == "" || o.dir == "" || o.probe.Interval <= 0 || o.probe.Timeout <= 0 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "edgecache needs --kubeconfig, --cache-dir and positive probe times, and takes no arguments")
		os.Exit(2)
	}

	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
	if err := run(o); err != nil {
		slog.Error("exiting", "err", err)
		os.Exit(1)
	}
}

func run(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()

	config, err := clientcmd.BuildConfigFromFlags("", o.kubeconfig)
	if err != nil {
		return fmt.Errorf("reading %s: %w", o.kubeconfig, err)
	}
	upstream, err := proxy.NewUpstream(config, o.probe)
	if err != nil {
		return err
	}
	cache, err := store.Open(store.OS{}, o.dir, o.defects)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", o.listen)
	if err != nil {
		return err
	}
	slog.Info("serving", "address", listener.Addr())

	server := &http.Server{Handler: proxy.New(upstream, cache, o.defects), ReadHeaderTimeout: o.headerTimeout}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return server.Serve(listener) })
	group.Go(func() error {
		upstream.Monitor(ctx)
		return server.Close()
	})
	if err := group.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}

	// Clients have already seen what is queued, so an orderly exit must not lose it.
	drain, cancel := context.WithTimeout(context.Background(), o.drainTimeout)
	defer cancel()
	return cache.Flush(drain)
}
