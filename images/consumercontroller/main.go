// Consumercontroller decides which Consumer holds each credential, publishes
// the accepted ones in a table for the gateway, and reports each verdict in the
// consumer's status. It is modelled on HTNN's consumer controller.
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

type options struct {
	kubeconfig, namespace, identity, listen string

	leaseDuration, renewDeadline, retryPeriod            time.Duration
	resyncPeriod, passTimeout, passBackoff, checkTimeout time.Duration

	defects defects
}

func main() {
	var o options
	// A set of its own, because controller-runtime puts flags in the global one.
	flags := flag.NewFlagSet("consumercontroller", flag.ExitOnError)
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "path of a kubeconfig file; empty in a pod")
	flags.StringVar(&o.namespace, "namespace", "consumer-system", "namespace of the lease and the published table")
	flags.StringVar(&o.identity, "identity", "", "this replica's own name in the lease (default: the host name)")
	flags.StringVar(&o.listen, "listen", ":8081", "address of /healthz")
	flags.DurationVar(&o.leaseDuration, "lease-duration", 15*time.Second, "silence after which a standby takes over, in whole seconds")
	flags.DurationVar(&o.renewDeadline, "renew-deadline", 10*time.Second, "time after which a leader that cannot renew exits")
	flags.DurationVar(&o.retryPeriod, "retry-period", 2*time.Second, "wait between attempts to take or renew the lease")
	flags.DurationVar(&o.resyncPeriod, "resync-period", time.Minute, "longest wait between passes")
	flags.DurationVar(&o.passTimeout, "pass-timeout", 30*time.Second, "time after which a pass is abandoned")
	flags.DurationVar(&o.passBackoff, "pass-backoff", 50*time.Millisecond, "first wait after a failed pass; it doubles up to the resync period")
	flags.DurationVar(&o.checkTimeout, "check-timeout", 5*time.Second, "time allowed for the check of access at start-up")
	flags.Func("defects", "comma-separated bugs to switch on", o.defects.set)
	_ = flags.Parse(os.Args[1:]) // exits on an error

	klog.SetSlogLogger(slog.Default())
	log.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	if err := run(&o); err != nil {
		slog.Error("controller stopped", "err", err)
		os.Exit(1)
	}
}

func run(o *options) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()

	config, err := clientcmd.BuildConfigFromFlags("", o.kubeconfig)
	if err != nil {
		return fmt.Errorf("load --kubeconfig: %w", err)
	}
	config.QPS = -1 // One worker is limit enough.
	if o.identity == "" {
		if o.identity, err = os.Hostname(); err != nil {
			return fmt.Errorf("no --identity, and no host name: %w", err)
		}
	}
	direct, err := client.New(config, client.Options{Scheme: newScheme(), Mapper: newMapper()})
	if err != nil {
		return err
	}
	r := &reconciler{client: direct, namespace: o.namespace, resyncPeriod: o.resyncPeriod, defects: &o.defects}

	checkCtx, cancel := context.WithTimeout(ctx, o.checkTimeout)
	r.checkAccess(checkCtx)
	cancel()
	if ctx.Err() != nil {
		return nil
	}

	mgr, err := newManager(config, o, r)
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}
