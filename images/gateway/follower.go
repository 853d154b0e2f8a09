package main

import (
	"context"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/aftershock/aftershock/images/internal/consumertable"
)

// A follower hands each version of the published table to load.
//
// Every watch starts from the current state, not from a remembered
// resourceVersion. For a single object that costs nothing, and neither a
// compaction nor a restore of etcd can then leave the gateway behind.
type follower struct {
	watch        func(context.Context, metav1.ListOptions) (watch.Interface, error)
	load         func([]consumertable.Entry)
	retryPeriod  time.Duration
	watchTimeout time.Duration
}

func (f follower) run(ctx context.Context) {
	failing := false
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		err := f.follow(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			slog.Warn("cannot watch the table; serving the last one", "err", err)
		}
		failing = err != nil
	}, f.retryPeriod)
}

// follow consumes one watch, until it ends.
func (f follower) follow(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, f.watchTimeout)
	defer cancel()
	w, err := f.watch(ctx, metav1.ListOptions{
		FieldSelector: fields.OneTermEqualSelector("metadata.name", consumertable.SecretName).String(),
	})
	if err != nil {
		return err
	}
	defer w.Stop()
	for event := range w.ResultChan() {
		if event.Type == watch.Error && ctx.Err() == nil {
			return apierrors.FromObject(event.Object)
		}
		// A table that is deleted or unreadable revokes nobody: only the
		// controller's next table can say who is gone.
		secret, ok := event.Object.(*corev1.Secret)
		if !ok || event.Type == watch.Deleted {
			continue
		}
		entries, err := consumertable.Decode(secret.Data[consumertable.DataKey])
		if err != nil {
			slog.Error("cannot read the table; serving the last one", "err", err)
			continue
		}
		f.load(entries)
		slog.Info("table loaded", "resourceVersion", secret.ResourceVersion, "consumers", len(entries))
	}
	return nil
}
