// Gateway authenticates HTTP requests against the table that the consumer
// controller publishes. A request to /NAMESPACE/PLUGIN gets 200 with the
// consumer's name, or 401; before the first table has arrived it gets 503.
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
)

func main() {
	var f follower
	kubeconfig := flag.String("kubeconfig", "", "path of a kubeconfig file; empty in a pod")
	namespace := flag.String("namespace", "consumer-system", "namespace of the published table")
	server := &http.Server{}
	flag.StringVar(&server.Addr, "listen", ":8080", "address to serve on")
	flag.DurationVar(&server.ReadHeaderTimeout, "header-timeout", 10*time.Second, "time that a client has to send its headers")
	flag.DurationVar(&f.retryPeriod, "retry-period", time.Second, "wait between the end of one watch and the next")
	flag.DurationVar(&f.watchTimeout, "watch-timeout", 5*time.Minute, "age at which a watch is replaced, in case it has gone silent")
	flag.Parse()

	if err := run(*kubeconfig, *namespace, f, server); err != nil {
		slog.Error("gateway stopped", "err", err)
		os.Exit(1)
	}
}

func run(kubeconfig, namespace string, f follower, server *http.Server) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()

	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return fmt.Errorf("load --kubeconfig: %w", err)
	}
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return err
	}
	g := &gateway{}
	f.watch, f.load = core.Secrets(namespace).Watch, g.load
	go f.run(ctx)

	server.Handler = g.handler()
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Close()
	}
}
