// Operator is a small Kubernetes operator for the operator suite to test. For each
// Database it keeps a password, a config, a volume and perhaps a backup plan. All but
// the first are ConfigMaps, so that it needs no kubelet. Its bugs are off unless
// --defects names them.
package main

import (
	"context"
	"flag"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

const (
	leaseName     = "database-operator"
	namespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"
)

func main() {
	var on defects
	// A set of its own, because controller-runtime puts flags in the global one.
	flags := flag.NewFlagSet("operator", flag.ExitOnError)
	flags.Func("defects", "comma-separated bugs to switch on", on.set)
	listen := flags.String("listen", ":8081", "address of /healthz")
	webhook := flags.Bool("webhook", false, "serve and register a validating webhook")
	quickLease := flags.Bool("quick-lease", false, "renew the lease often, and take it up at once after a restart")
	_ = flags.Parse(os.Args[1:]) // exits on an error

	klog.SetSlogLogger(slog.Default())
	log.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	if err := run(*listen, *webhook, *quickLease, on); err != nil {
		slog.Error("operator stopped", "err", err)
		os.Exit(1)
	}
}

func run(listen string, webhook, quickLease bool, on defects) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	config, err := rest.InClusterConfig()
	if err != nil {
		return err
	}
	config.QPS = -1 // One worker is limit enough.
	options := manager.Options{
		Scheme:                 newScheme(),
		Metrics:                metrics.Options{BindAddress: "0"},
		HealthProbeBindAddress: listen,
		LeaderElection:         true,
		LeaderElectionID:       leaseName,
	}
	if quickLease {
		if options.LeaderElectionResourceLockInterface, err = newLock(config); err != nil {
			return err
		}
		options.LeaseDuration, options.RenewDeadline, options.RetryPeriod = new(6*time.Second), new(5*time.Second), new(100*time.Millisecond)
	}
	mgr, err := manager.New(config, options)
	if err != nil {
		return err
	}
	if err := mgr.AddHealthzCheck("ping", healthz.Ping); err != nil {
		return err
	}
	live, err := client.New(config, client.Options{Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), HTTPClient: mgr.GetHTTPClient()})
	if err != nil {
		return err
	}
	if webhook {
		if err := serveWebhook(ctx, mgr, live, on); err != nil {
			return err
		}
	}
	r := &reconciler{live: live, cache: mgr.GetCache(), defects: on}
	controller := builder.ControllerManagedBy(mgr).For(&Database{}).Owns(&corev1.ConfigMap{})
	if !on.secretsNotWatched {
		controller = controller.Owns(&corev1.Secret{})
	}
	if err := controller.Complete(r); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// newLock goes by the host name alone, so that a leader which restarts takes up its own lease at once.
func newLock(config *rest.Config) (resourcelock.Interface, error) {
	identity, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	namespace, err := os.ReadFile(namespaceFile)
	if err != nil {
		return nil, err
	}
	leases, err := coordinationclient.NewForConfig(config)
	return &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: strings.TrimSpace(string(namespace)), Name: leaseName},
		Client:     leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
	}, err
}
