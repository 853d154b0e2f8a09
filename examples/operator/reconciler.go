package main

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	finalizer = "example.aftershock.test/volume"
	// volumeOf labels a volume with its database's UID.
	volumeOf = "example.aftershock.test/volume-of"
)

type reconciler struct {
	live    client.Client
	cache   client.Reader
	defects defects
}

// Reconcile acts on a spec once its watch has brought it, and asks the API server before each write.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var cached, db Database
	if err := r.cache.Get(ctx, request.NamespacedName, &cached); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if r.defects.cleanupGoesByName && cached.DeletionTimestamp != nil {
		return reconcile.Result{}, r.cleanUp(ctx, &cached)
	}
	if err := r.live.Get(ctx, request.NamespacedName, &db); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	switch {
	case db.UID != cached.UID || db.Generation != cached.Generation:
		return reconcile.Result{}, nil
	case db.DeletionTimestamp != nil:
		return reconcile.Result{}, r.cleanUp(ctx, &db)
	default:
		return reconcile.Result{}, r.provide(ctx, &db)
	}
}

func (r *reconciler) provide(ctx context.Context, db *Database) error {
	if controllerutil.AddFinalizer(db, finalizer) {
		if err := r.live.Update(ctx, db); err != nil {
			return err
		}
	}
	fresh, err := r.password(ctx, db)
	if err != nil {
		return err
	}
	if fresh || !r.defects.configOnlyWithPassword {
		config := &corev1.ConfigMap{ObjectMeta: childOf(db, "-config"), Data: map[string]string{"password-from": db.Name + "-password"}}
		if err := r.keep(ctx, config); err != nil {
			return err
		}
	}
	volume, err := r.volume(ctx, db)
	if err != nil {
		return err
	}
	if err := r.backup(ctx, db); err != nil {
		return err
	}

	ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Provided", ObservedGeneration: db.Generation}
	if r.defects.statusStampedEachPass {
		ready.Message = "checked at " + time.Now().Format(time.RFC3339Nano)
	}
	if changed := meta.SetStatusCondition(&db.Status.Conditions, ready); !changed && db.Status.Volume == volume {
		return nil
	}
	db.Status.Volume = volume
	return r.live.Status().Update(ctx, db)
}

// password reports whether it had to make one.
func (r *reconciler) password(ctx context.Context, db *Database) (bool, error) {
	secret := &corev1.Secret{ObjectMeta: childOf(db, "-password"), StringData: map[string]string{"password": rand.Text()}}
	if r.defects.unreadyMeansLeftover && len(db.Status.Conditions) == 0 {
		if err := r.remove(ctx, secret.DeepCopy()); err != nil {
			return false, err
		}
	}
	err := r.live.Get(ctx, client.ObjectKeyFromObject(secret), &corev1.Secret{})
	if !apierrors.IsNotFound(err) {
		return false, err
	}
	return true, r.live.Create(ctx, secret)
}

// volume returns the name of the database's one volume, which the API server makes up.
func (r *reconciler) volume(ctx context.Context, db *Database) (string, error) {
	if r.defects.volumeKnownByStatus {
		if db.Status.Volume != "" {
			return db.Status.Volume, nil
		}
		return r.newVolume(ctx, db)
	}
	if seen, err := volumesOf(ctx, r.cache, db); err == nil && len(seen) == 1 && seen[0].Name == db.Status.Volume {
		return db.Status.Volume, nil
	}
	volumes, err := volumesOf(ctx, r.live, db)
	if err != nil {
		return "", err
	}
	if len(volumes) == 0 {
		return r.newVolume(ctx, db)
	}
	// There are several only if the create of a replica that has died came late.
	keep := max(slices.IndexFunc(volumes, func(v corev1.ConfigMap) bool { return v.Name == db.Status.Volume }), 0)
	name := volumes[keep].Name
	return name, r.removeAll(ctx, slices.Delete(volumes, keep, keep+1))
}

func (r *reconciler) newVolume(ctx context.Context, db *Database) (string, error) {
	volume := &corev1.ConfigMap{ObjectMeta: childOf(db, "-volume-")}
	volume.GenerateName, volume.Name, volume.Labels = volume.Name, "", map[string]string{volumeOf: string(db.UID)}
	err := r.live.Create(ctx, volume)
	return volume.Name, err
}

func volumesOf(ctx context.Context, from client.Reader, db *Database) ([]corev1.ConfigMap, error) {
	var list corev1.ConfigMapList
	err := from.List(ctx, &list, client.InNamespace(db.Namespace), client.MatchingLabels{volumeOf: string(db.UID)})
	return list.Items, err
}

func (r *reconciler) volumesByName(ctx context.Context, db *Database) ([]corev1.ConfigMap, error) {
	var list corev1.ConfigMapList
	err := r.live.List(ctx, &list, client.InNamespace(db.Namespace))
	return slices.DeleteFunc(list.Items, func(c corev1.ConfigMap) bool { return c.GenerateName != db.Name+"-volume-" }), err
}

func (r *reconciler) backup(ctx context.Context, db *Database) error {
	plan := &corev1.ConfigMap{ObjectMeta: childOf(db, "-backup"), Data: map[string]string{"schedule": "daily"}}
	switch backup := db.Spec.Backup; {
	case backup == nil && r.defects.backupEndsOnlyWhenOff:
		return nil
	case backup == nil || !backup.Enabled:
		return r.remove(ctx, plan)
	default:
		return r.keep(ctx, plan)
	}
}

// cleanUp sees the volume off before the database goes. The garbage collector takes the rest.
func (r *reconciler) cleanUp(ctx context.Context, db *Database) error {
	if !controllerutil.RemoveFinalizer(db, finalizer) {
		return nil
	}
	volumes, err := volumesOf(ctx, r.live, db)
	if r.defects.cleanupGoesByName {
		volumes, err = r.volumesByName(ctx, db)
	}
	if err != nil {
		return err
	}
	if r.defects.cleanupAssumesVolume {
		volumes = []corev1.ConfigMap{volumes[0]}
	}
	if err := r.removeAll(ctx, volumes); err != nil {
		return err
	}
	return r.live.Update(ctx, db)
}

func childOf(db *Database, suffix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: db.Namespace, Name: db.Name + suffix,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(db, groupVersion.WithKind("Database"))},
	}
}

// keep creates a child that is missing, and puts back the data of one that has been edited.
func (r *reconciler) keep(ctx context.Context, want *corev1.ConfigMap) error {
	var got corev1.ConfigMap
	switch err := r.live.Get(ctx, client.ObjectKeyFromObject(want), &got); {
	case apierrors.IsNotFound(err):
		return r.live.Create(ctx, want)
	case err != nil || maps.Equal(got.Data, want.Data):
		return err
	}
	got.Data = want.Data
	return r.live.Update(ctx, &got)
}

// remove deletes a child that is there, and never a later one of its name.
func (r *reconciler) remove(ctx context.Context, child client.Object) error {
	err := r.live.Get(ctx, client.ObjectKeyFromObject(child), child)
	if err == nil {
		err = r.live.Delete(ctx, child, client.Preconditions{UID: new(child.GetUID())})
	}
	return client.IgnoreNotFound(err)
}

func (r *reconciler) removeAll(ctx context.Context, volumes []corev1.ConfigMap) error {
	for i := range volumes {
		if err := r.remove(ctx, &volumes[i]); err != nil {
			return err
		}
	}
	return nil
}
