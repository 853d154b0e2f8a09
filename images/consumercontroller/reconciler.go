package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/aftershock/aftershock/images/internal/consumertable"
)

const pageSize = 500

// A reconciler makes passes over all consumers at once.
type reconciler struct {
	// client has no cache. A list older than the table would drop a holder from it.
	client       client.Client
	namespace    string
	resyncPeriod time.Duration
	defects      *defects
}

// Reconcile makes one pass, in an order that keeps it safe even for a leader
// that was deposed while paused. The table is read before the list, so the list
// is at least as new as the one behind the table. The table is written under
// the resourceVersion that was read, so a pass that was overtaken publishes
// nothing. Statuses come last, so none promises what the table does not hold.
func (r *reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	secret, published, err := r.readTable(ctx)
	if err != nil {
		return reconcile.Result{}, fmt.Errorf("read the table: %w", err)
	}
	consumers, err := r.listConsumers(ctx)
	if err != nil {
		return reconcile.Result{}, fmt.Errorf("list consumers: %w", err)
	}
	if blind, ok := r.client.(*emptyUntilEdit); ok && !blind.edited {
		published = nil
	}
	if r.defects.statusFromAnyEvent && r.defects.recalled == nil {
		if err := r.defects.recalled.recall(ctx, r.client, consumers); err != nil {
			return reconcile.Result{}, fmt.Errorf("list events: %w", err)
		}
	}
	claims, err := decide(consumers, published, r.defects)
	if err != nil {
		return reconcile.Result{}, err
	}

	var entries []consumertable.Entry
	for _, c := range claims {
		if c.reason == reasonAccepted {
			entries = append(entries, c.entry)
		}
	}
	entries = r.defects.keepStale(entries, published, consumers)
	if err := r.publish(ctx, secret, entries); err != nil {
		return reconcile.Result{}, fmt.Errorf("publish the table: %w", err)
	}

	// One status that cannot be written must not hold up the others.
	for _, c := range claims {
		err = errors.Join(err, r.report(ctx, c))
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: r.resyncPeriod}, nil
}

// checkAccess tells the operator at start-up of a missing CRD, permission or
// route, which a standby would otherwise hide until the day it has to lead.
func (r *reconciler) checkAccess(ctx context.Context) {
	if _, err := r.listConsumers(ctx); err != nil {
		slog.Warn("cannot list consumers yet", "err", err)
		if r.defects.failedReadMeansEmpty {
			r.client = &emptyUntilEdit{Client: r.client}
		}
	}
}

// readTable returns a Secret with no resourceVersion if no table is published.
// One that cannot be read is an error, for replacing it would forget the holders.
func (r *reconciler) readTable(ctx context.Context) (*corev1.Secret, []consumertable.Entry, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: consumertable.SecretName}}
	if err := r.client.Get(ctx, client.ObjectKeyFromObject(secret), secret); err != nil {
		return secret, nil, client.IgnoreNotFound(err)
	}
	entries, err := consumertable.Decode(secret.Data[consumertable.DataKey])
	return secret, entries, err
}

func (r *reconciler) listConsumers(ctx context.Context) ([]Consumer, error) {
	var consumers []Consumer
	for next := ""; ; {
		var page ConsumerList
		if err := r.client.List(ctx, &page, client.Limit(pageSize), client.Continue(next)); err != nil {
			return nil, err
		}
		consumers = append(consumers, page.Items...)
		if next = page.Continue; next == "" {
			return consumers, nil
		}
	}
}

func (r *reconciler) publish(ctx context.Context, secret *corev1.Secret, entries []consumertable.Entry) error {
	data, err := consumertable.Encode(entries)
	if err != nil || bytes.Equal(data, secret.Data[consumertable.DataKey]) {
		return err
	}
	secret.Data = map[string][]byte{consumertable.DataKey: data}
	if secret.ResourceVersion == "" {
		err = r.client.Create(ctx, secret)
	} else {
		err = r.client.Update(ctx, secret)
	}
	if err == nil {
		slog.Info("table published", "resourceVersion", secret.ResourceVersion, "consumers", len(entries))
	}
	return err
}

// report writes a verdict to its consumer's status, unless it is there already.
func (r *reconciler) report(ctx context.Context, c *claim) error {
	condition := metav1.Condition{
		Type:               conditionAccepted,
		Status:             metav1.ConditionFalse,
		ObservedGeneration: c.Generation,
		Reason:             c.reason,
		Message:            c.message,
	}
	if c.reason == reasonAccepted {
		condition.Status = metav1.ConditionTrue
	}
	if generation, ok := r.defects.recalled[c.UID]; ok && generation == c.Generation {
		if !meta.RemoveStatusCondition(&c.Status.Conditions, conditionAccepted) {
			return nil
		}
	} else {
		if r.defects.statusRewrittenEachPass {
			c.Status.Conditions = nil
		}
		if !meta.SetStatusCondition(&c.Status.Conditions, condition) {
			return nil
		}
	}
	name := client.ObjectKeyFromObject(c).String()
	if err := r.client.Status().Update(ctx, c.Consumer); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("write the status of %s: %w", name, err)
	}
	slog.Info("consumer judged", "consumer", name, "reason", c.reason, "message", c.message)
	return nil
}
