package kind

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/aftershock/aftershock/harness/internal/cluster"
	"github.com/aftershock/aftershock/harness/internal/dockertest"
	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/harness/internal/image"
)

func connect(t *testing.T) (*engine.Engine, image.Node) {
	t.Helper()
	e, store := dockertest.Connect(t)
	node, err := store.Node(t.Context())
	require.NoError(t, err)
	return e, node
}

func await(t *testing.T, wanted string, check func(context.Context) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	require.NoError(t, cluster.Await(ctx, wanted, check))
}

func inject(t *testing.T, fault func(context.Context) (string, error)) {
	t.Helper()
	start := time.Now()
	proof, err := fault(t.Context())
	require.NoError(t, err)
	t.Logf("%.1fs: %s", time.Since(start).Seconds(), proof)
}

func assertGone(t *testing.T, e *engine.Engine, node container.InspectResponse) {
	t.Helper()
	dockertest.AssertNothingLeft(t, e)
	volumes := 0
	for _, mount := range node.Mounts {
		if mount.Name != "" {
			volumes++
			_, err := e.Client.VolumeInspect(t.Context(), mount.Name, client.VolumeInspectOptions{})
			assert.True(t, errdefs.IsNotFound(err), "the volume at %s is left: %v", mount.Destination, err)
		}
	}
	assert.NotZero(t, volumes)
}

func TestClusterSurvivesItsFaults(t *testing.T) {
	e, nodeImage := connect(t)
	ctx, path := t.Context(), os.Getenv("PATH")
	kubeconfig := filepath.Join(t.TempDir(), "config")
	t.Setenv("KUBECONFIG", kubeconfig)

	start := time.Now()
	c, err := Start(ctx, e, nodeImage)
	require.NoError(t, err)
	t.Logf("%.1fs: started", time.Since(start).Seconds())
	assert.NoFileExists(t, kubeconfig)
	assert.Equal(t, path, os.Getenv("PATH"))
	node, err := c.(*kindCluster).node.Inspect(ctx)
	require.NoError(t, err)
	for port, bindings := range node.NetworkSettings.Ports {
		assert.Equal(t, e.Local(), bindings[0].HostIP.IsLoopback(), port)
	}

	api := kubernetes.NewForConfigOrDie(c.Access().Admin).CoreV1()
	maps := api.ConfigMaps(corev1.NamespaceDefault)
	put := func(name string) error {
		_, err := maps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		return err
	}
	get := func(name string) error {
		_, err := maps.Get(ctx, name, metav1.GetOptions{})
		return err
	}

	require.NoError(t, put("saved"))
	inject(t, c.SnapshotEtcd)
	require.NoError(t, put("lost"))
	inject(t, c.StopAPIServer)
	require.Error(t, put("refused"))
	inject(t, c.StopAPIServer)
	inject(t, c.StartAPIServer)
	require.NoError(t, get("lost"))
	inject(t, c.RestoreEtcd)
	require.NoError(t, get("saved"))
	require.True(t, apierrors.IsNotFound(get("lost")))
	inject(t, c.CompactEtcd)
	require.NoError(t, get("saved"))
	start = time.Now()
	runPod(t, c)
	t.Logf("%.1fs: a pod ran", time.Since(start).Seconds())

	require.NoError(t, c.Close(ctx))
	assertGone(t, e, node)
}

// runPod takes the controller manager for a new namespace's service account, the scheduler and the kubelet.
func runPod(t *testing.T, c cluster.Cluster) {
	t.Helper()
	api := kubernetes.NewForConfigOrDie(c.Access().Admin).CoreV1()
	namespace, err := api.Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "after"}}, metav1.CreateOptions{})
	require.NoError(t, err)
	// Every node has etcd's image, whatever its name.
	var etcd *corev1.Pod
	await(t, "etcd's mirror pod", func(ctx context.Context) (err error) {
		etcd, err = api.Pods(metav1.NamespaceSystem).Get(ctx, "etcd-"+c.(*kindCluster).node.Name, metav1.GetOptions{})
		return err
	})
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "version"}, Spec: corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever,
		Containers: []corev1.Container{{
			Name: "etcd", Image: etcd.Spec.Containers[0].Image, ImagePullPolicy: corev1.PullNever, Command: []string{"etcd", "--version"},
		}},
	}}
	await(t, "the pod to be admitted", func(ctx context.Context) error {
		_, err := api.Pods(namespace.Name).Create(ctx, pod, metav1.CreateOptions{})
		return err
	})
	await(t, "the pod to succeed", func(ctx context.Context) error {
		got, err := api.Pods(namespace.Name).Get(ctx, pod.Name, metav1.GetOptions{})
		if err == nil && got.Status.Phase != corev1.PodSucceeded {
			return fmt.Errorf("%v", got.Status)
		}
		return err
	})
}

func TestInterruptedStartLeavesNothing(t *testing.T) {
	e, nodeImage := connect(t)
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	result := make(chan error, 1)
	go func() {
		_, err := Start(ctx, e, nodeImage)
		result <- err
	}()

	// That the engine lists the node as ours is also what lets a sweep find it after a SIGKILL.
	var node container.InspectResponse
	await(t, "the node to appear", func(ctx context.Context) error {
		owned, err := e.Owned(ctx)
		for _, r := range owned {
			if ours, _ := filepath.Match("*-control-plane", r.Name); ours {
				node, err = e.Container(r.Name).Inspect(ctx)
				return err
			}
		}
		return errors.Join(err, fmt.Errorf("only %v", owned))
	})
	interrupt()

	require.ErrorIs(t, <-result, context.Canceled)
	assertGone(t, e, node)
	left, err := os.ReadDir(temp)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestStartNamesAMissingImageAndDoesNotPull(t *testing.T) {
	e, _ := connect(t)
	_, err := Start(t.Context(), e, image.Node{Ref: "localhost/aftershock-test/absent"})
	require.ErrorContains(t, err, `"localhost/aftershock-test/absent" is not on the engine`)
}

func TestStartRefusesAnImageThatIsNoNode(t *testing.T) {
	e, _ := connect(t)
	store, err := image.NewStore(e, t.Output())
	require.NoError(t, err)
	ref, err := store.Resolve(t.Context(), image.Repository+"/proxy")
	require.NoError(t, err)
	_, err = Start(t.Context(), e, image.Node{Ref: ref})
	require.ErrorContains(t, err, "does not run as a kind node")
}

func TestStartNamesACommandThatIsMissingOrAstray(t *testing.T) {
	e, nodeImage := connect(t)
	for command, podman := range map[string]bool{"docker": false, "podman": true} {
		bin := t.TempDir()
		t.Setenv("PATH", bin)
		e.Podman = podman
		_, err := Start(t.Context(), e, nodeImage)
		require.ErrorContains(t, err, "kind needs the "+command+" command")

		require.NoError(t, os.WriteFile(filepath.Join(bin, command), []byte("#!/bin/sh\nexit 1\n"), 0o700))
		_, err = Start(t.Context(), e, nodeImage)
		require.ErrorContains(t, err, "the "+command+" command, which kind runs, does not reach the engine")
	}
	dockertest.AssertNothingLeft(t, e)
}
