package main

import (
	"context"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/aftershock/aftershock/images/internal/consumertable"
)

const leaseName = "consumer-controller"

func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(groupVersion, &Consumer{}, &ConsumerList{})
	scheme.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.Secret{}, &corev1.SecretList{})
	scheme.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.Event{}, &corev1.EventList{})
	metav1.AddToGroupVersion(scheme, groupVersion)
	metav1.AddToGroupVersion(scheme, corev1.SchemeGroupVersion)
	return scheme
}

// newMapper spares the controller discovery, so it can start while the API server is down.
func newMapper() meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(groupVersion.WithKind("Consumer"), meta.RESTScopeNamespace)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Secret"), meta.RESTScopeNamespace)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Event"), meta.RESTScopeNamespace)
	return mapper
}

// newManager returns a manager that runs r while it holds the lease, and stops
// with an error when it loses it.
func newManager(config *rest.Config, o *options, r *reconciler) (manager.Manager, error) {
	// One request that hangs must not use up the whole time for renewing.
	leaseConfig := rest.CopyConfig(config)
	leaseConfig.Timeout = o.renewDeadline / 2
	leases, err := coordinationclient.NewForConfig(leaseConfig)
	if err != nil {
		return nil, err
	}
	// The identity outlives the process, so a leader that restarts takes up
	// its own lease again without waiting for it to run out.
	var lock resourcelock.Interface = &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: o.namespace, Name: leaseName},
		Client:     leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: o.identity},
	}
	if o.defects.leaseReadByWallClock {
		lock = &wallClockLock{Interface: lock}
	}
	mgr, err := manager.New(config, manager.Options{
		Scheme:         r.client.Scheme(),
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return r.client.RESTMapper(), nil },
		Cache: cache.Options{ByObject: map[client.Object]cache.ByObject{&corev1.Secret{}: {
			Namespaces: map[string]cache.Config{o.namespace: {}},
			Field:      fields.OneTermEqualSelector("metadata.name", consumertable.SecretName),
		}}},
		Metrics:                metrics.Options{BindAddress: "0"},
		HealthProbeBindAddress: o.listen,
		LeaderElection:         true,
		LeaderElectionID:       leaseName,

		LeaderElectionResourceLockInterface: lock,

		LeaseDuration: &o.leaseDuration,
		RenewDeadline: &o.renewDeadline,
		RetryPeriod:   &o.retryPeriod,
	})
	if err != nil {
		return nil, err
	}
	if err := mgr.AddHealthzCheck("ping", healthz.Ping); err != nil {
		return nil, err
	}
	return mgr, addController(mgr, o, r)
}

// everything is the only request there is, so a burst of events makes one pass.
var everything = reconcile.Request{NamespacedName: client.ObjectKey{Name: "all"}}

func addController(mgr manager.Manager, o *options, r *reconciler) error {
	c, err := controller.New("consumers", mgr, controller.Options{
		Reconciler:              r,
		MaxConcurrentReconciles: 1,
		ReconciliationTimeout:   o.passTimeout,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](o.passBackoff, o.resyncPeriod),
	})
	if err != nil {
		return err
	}
	// Status changes and the table wake the controller too, so that it mends at
	// once whatever a deposed leader still managed to write.
	for _, start := range []source.Func{
		source.Kind(mgr.GetCache(), &Consumer{}, wake[*Consumer]()).Start,
		source.Kind(mgr.GetCache(), &corev1.Secret{}, wake[*corev1.Secret]()).Start,
		func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			queue.Add(everything)
			return nil
		},
	} {
		// As a plain function, a source is not waited for. A pass reads nothing
		// from the informers, so their back-off need not delay it.
		if err := c.Watch(start); err != nil {
			return err
		}
	}
	return nil
}

func wake[T client.Object]() handler.TypedEventHandler[T, reconcile.Request] {
	return handler.TypedEnqueueRequestsFromMapFunc(func(context.Context, T) []reconcile.Request {
		return []reconcile.Request{everything}
	})
}
