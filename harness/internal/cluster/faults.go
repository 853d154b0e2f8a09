package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"

	"github.com/aftershock/aftershock/harness/internal/cluster/etcd"
)

// faultTimeout bounds a whole fault, which may include a start of the API server on a starved machine.
const faultTimeout = 2 * time.Minute

// ErrNoSnapshot is the error of a restore that no snapshot came before.
var ErrNoSnapshot = errors.New("there is no snapshot of etcd to restore: take one first")

// Machinery is the part of the control-plane faults that differs from one kind of cluster to another.
type Machinery interface {
	// KillAPIServer ends the API server at once and keeps it down. It may be down already.
	KillAPIServer(ctx context.Context) error
	// LaunchAPIServer starts the API server and need not wait for it. It may be running already.
	LaunchAPIServer(ctx context.Context) error
	// SaveEtcd copies the state of the running etcd.
	SaveEtcd(ctx context.Context) error
	// LoadEtcd returns once etcd serves the saved state. The API server is down.
	LoadEtcd(ctx context.Context) error
	// Etcd stays valid through every fault.
	Etcd() *etcd.Client
	// SkipTime moves the API server's clocks forwards. ResetClock undoes that, and says if it must then be restarted.
	SkipTime(ctx context.Context, by time.Duration) error
	ResetClock(ctx context.Context) (restart bool, err error)
}

// Faults is a ControlPlane that orders the moves of a Machinery and proves their effect.
type Faults struct {
	access    Access
	machinery Machinery
	client    kubernetes.Interface
	stopped   bool
	// saved is etcd's revision just after the snapshot, or 0.
	saved int64
}

// NewFaults returns the faults of a cluster whose API server has been launched.
func NewFaults(access Access, machinery Machinery) (*Faults, error) {
	client, err := kubernetes.NewForConfig(access.Admin)
	if err != nil {
		return nil, err
	}
	return &Faults{access: access, machinery: machinery, client: client}, nil
}

// Access implements ControlPlane.
func (f *Faults) Access() Access { return f.access }

// StopAPIServer implements ControlPlane.
func (f *Faults) StopAPIServer(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, faultTimeout)
	defer cancel()
	f.stopped = true
	if err := f.machinery.KillAPIServer(ctx); err != nil {
		return "", fmt.Errorf("stop the API server: %w", err)
	}
	var refusal error
	err := Await(ctx, "the API server to stop", func(ctx context.Context) error {
		var status apierrors.APIStatus
		refusal = f.ready(ctx)
		if refusal == nil || errors.As(refusal, &status) || ctx.Err() != nil {
			return errors.New("it has not refused a request")
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return "the API server refused a request: " + refusal.Error(), nil
}

// StartAPIServer implements ControlPlane.
func (f *Faults) StartAPIServer(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, faultTimeout)
	defer cancel()
	// One that died by itself is launched too, which fails at once if the cluster's containers are gone.
	if f.stopped || attempt(ctx, f.ready) != nil {
		if err := f.machinery.LaunchAPIServer(ctx); err != nil {
			return "", fmt.Errorf("start the API server: %w", err)
		}
		f.stopped = false
		if err := Await(ctx, "the API server to be ready", f.ready); err != nil {
			return "", err
		}
	}
	return "the API server answered /readyz", nil
}

func (f *Faults) ready(ctx context.Context) error {
	return f.client.CoreV1().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
}

// EtcdKeys implements Cluster.
func (f *Faults) EtcdKeys(ctx context.Context) (etcd.Keys, error) {
	return f.machinery.Etcd().Keys(ctx)
}

// SnapshotEtcd implements ControlPlane.
func (f *Faults) SnapshotEtcd(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, faultTimeout)
	defer cancel()
	f.saved = 0
	err := f.machinery.SaveEtcd(ctx)
	if err == nil {
		f.saved, err = f.machinery.Etcd().Revision(ctx)
	}
	if err != nil {
		return "", fmt.Errorf("snapshot etcd: %w", err)
	}
	return fmt.Sprintf("etcd was saved by revision %d", f.saved), nil
}

// RestoreEtcd implements ControlPlane.
func (f *Faults) RestoreEtcd(ctx context.Context) (string, error) {
	if f.saved == 0 {
		return "", ErrNoSnapshot
	}
	ctx, cancel := context.WithTimeout(ctx, faultTimeout)
	defer cancel()
	before, after, err := f.withoutAPIServer(ctx, f.machinery.LoadEtcd)
	if err != nil {
		return "", fmt.Errorf("restore etcd: %w", err)
	}
	// A revision of 1 is an empty store.
	if after <= 1 || after > f.saved {
		return "", fmt.Errorf("restore etcd: it is at revision %d, but was saved by revision %d", after, f.saved)
	}
	return fmt.Sprintf("etcd went from revision %d back to %d", before, after), nil
}

// CompactEtcd implements ControlPlane.
func (f *Faults) CompactEtcd(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, faultTimeout)
	defer cancel()
	// A watch from a version starts at the next revision, so that one must go as well.
	before, after, err := f.withoutAPIServer(ctx, func(ctx context.Context) error {
		return errors.Join(f.machinery.Etcd().DiscardHistory(ctx), f.machinery.Etcd().DiscardHistory(ctx))
	})
	if err != nil {
		return "", fmt.Errorf("compact etcd: %w", err)
	}
	proof := fmt.Sprintf("etcd was compacted to revision %d", after)
	if f.stopped {
		return proof, nil
	}
	if err := Await(ctx, "a watch from before the compaction to get 410", func(ctx context.Context) error { return f.expired(ctx, before) }); err != nil {
		return "", err
	}
	return fmt.Sprintf("%s, and a watch from %d got 410 Gone", proof, before), nil
}

// withoutAPIServer changes etcd while nothing else does, and returns its revision before and after.
func (f *Faults) withoutAPIServer(ctx context.Context, change func(context.Context) error) (before, after int64, err error) {
	restart := !f.stopped
	if _, err = f.StopAPIServer(ctx); err != nil {
		return 0, 0, err
	}
	if before, err = f.machinery.Etcd().Revision(ctx); err != nil {
		return 0, 0, err
	}
	if err = change(ctx); err != nil {
		return 0, 0, err
	}
	if after, err = f.machinery.Etcd().Revision(ctx); err == nil && restart {
		_, err = f.StartAPIServer(ctx)
	}
	return before, after, err
}

func (f *Faults) expired(ctx context.Context, version int64) error {
	w, err := f.client.CoreV1().ConfigMaps(corev1.NamespaceAll).Watch(ctx, metav1.ListOptions{ResourceVersion: strconv.FormatInt(version, 10)})
	if err == nil {
		defer w.Stop()
		event := <-w.ResultChan()
		if event.Type != watch.Error {
			return errors.New("the watch was accepted")
		}
		err = apierrors.FromObject(event.Object)
	}
	if status := apierrors.APIStatus(nil); errors.As(err, &status) && status.Status().Code == http.StatusGone {
		return nil
	}
	return err
}
