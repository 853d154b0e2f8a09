package lite

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"

	"github.com/aftershock/aftershock/harness/internal/cluster"
	"github.com/aftershock/aftershock/harness/internal/dockertest"
	"github.com/aftershock/aftershock/harness/internal/engine"
)

func connect(t testing.TB) (*engine.Engine, Images) {
	t.Helper()
	e, store := dockertest.Connect(t)
	images, err := Prepare(t.Context(), store)
	require.NoError(t, err)
	return e, images
}

func TestFaults(t *testing.T) {
	e, images := connect(t)
	ctx := t.Context()
	c, err := Start(ctx, e, images)
	require.NoError(t, err)
	// One client throughout shows that the address stays.
	core := kubernetes.NewForConfigOrDie(c.Access().Admin).CoreV1()
	configMaps := core.ConfigMaps(metav1.NamespaceSystem)
	put := func(name string) string {
		created, err := configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		require.NoError(t, err)
		return created.ResourceVersion
	}
	get := func(name string) error {
		// The typed client would try a stopped API server for ten seconds.
		return core.RESTClient().Get().Namespace(metav1.NamespaceSystem).Resource("configmaps").Name(name).MaxRetries(0).Do(ctx).Error()
	}
	firstEvent := func(version string) watch.Event {
		w, err := configMaps.Watch(ctx, metav1.ListOptions{ResourceVersion: version})
		require.NoError(t, err)
		defer w.Stop()
		return <-w.ResultChan()
	}
	inject := func(fault func(context.Context) (string, error)) {
		t.Helper()
		start := time.Now()
		proof, err := fault(ctx)
		require.NoError(t, err)
		t.Logf("%.1fs: %s", time.Since(start).Seconds(), proof)
	}

	requireAhead := func(name string, want time.Duration) {
		t.Helper()
		put(name)
		created, err := configMaps.Get(ctx, name, metav1.GetOptions{})
		require.NoError(t, err)
		require.WithinDuration(t, time.Now().Add(want), created.CreationTimestamp.Time, 10*time.Minute)
	}
	week := 7 * 24 * time.Hour
	if e.Platform.Arch != "amd64" {
		_, err = c.SkipTime(ctx, week)
		require.ErrorContains(t, err, "only on amd64")
		week = 0
	}
	skip := func(ctx context.Context) (string, error) { return c.SkipTime(ctx, week) }
	inject(skip)
	requireAhead("skipped", week)
	require.NoError(t, c.ResetClock(ctx))
	if week > 0 {
		require.False(t, apierrors.IsNotFound(get("absent")), "an API server that has been ahead must start anew")
	}
	inject(c.StartAPIServer)
	requireAhead("reset", 0)

	_, err = c.RestoreEtcd(ctx)
	require.ErrorIs(t, err, cluster.ErrNoSnapshot)
	put("saved")
	inject(c.SnapshotEtcd)
	put("lost")
	inject(c.StopAPIServer)
	inject(c.StopAPIServer)
	require.Error(t, get("saved"))
	inject(c.RestoreEtcd)
	require.Error(t, get("saved"), "a restore does not end an outage")
	inject(skip)
	inject(c.StartAPIServer)
	requireAhead("started-ahead", week)
	require.NoError(t, c.ResetClock(ctx))
	inject(c.StartAPIServer)
	requireAhead("reset-by-a-restart", 0)
	require.NoError(t, get("saved"))
	require.True(t, apierrors.IsNotFound(get("lost")))

	old := put("first")
	put("second")
	require.Equal(t, watch.Added, firstEvent(old).Type)
	inject(c.CompactEtcd)
	require.True(t, apierrors.IsResourceExpired(apierrors.FromObject(firstEvent(old).Object)))
	_, err = configMaps.List(ctx, metav1.ListOptions{ResourceVersion: old, ResourceVersionMatch: metav1.ResourceVersionMatchExact})
	require.True(t, apierrors.IsResourceExpired(err), "etcd itself has lost the history: %v", err)

	require.NoError(t, c.Close(ctx))
	dockertest.AssertNothingLeft(t, e)
}

func TestFailedStartSaysWhyAndLeavesNothing(t *testing.T) {
	e, images := connect(t)
	images.APIServer = images.Etcd
	_, err := Start(t.Context(), e, images)
	require.ErrorContains(t, err, "kube-apiserver")
	dockertest.AssertNothingLeft(t, e)
}

func TestWaitEndsWhenItsContainerExits(t *testing.T) {
	e, images := connect(t)
	c, err := e.Start(t.Context(), engine.Spec{Image: images.Etcd, Entrypoint: []string{"etcd", "--version"}})
	require.NoError(t, err)
	alive := func(ctx context.Context) error { return running(ctx, c) }
	err = whileRunning(t.Context(), alive, func(ctx context.Context) error {
		<-ctx.Done()
		return context.Cause(ctx)
	})
	require.ErrorContains(t, err, "exited with code 0")
	assert.Contains(t, strings.ToLower(err.Error()), "etcd version")
}

func BenchmarkStart(b *testing.B) {
	e, images := connect(b)
	for b.Loop() {
		c, err := Start(b.Context(), e, images)
		require.NoError(b, err)
		b.StopTimer()
		require.NoError(b, c.Close(b.Context()))
		b.StartTimer()
	}
}
