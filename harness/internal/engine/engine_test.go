//go:build unix

package engine_test

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"testing"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/testcontainers/testcontainers-go"

	"github.com/aftershock/aftershock/harness/internal/dockertest"
	"github.com/aftershock/aftershock/harness/internal/engine"
)

// connect also returns etcd's image, which the cluster's tests need anyway.
func connect(t *testing.T) (*engine.Engine, string) {
	t.Helper()
	e, store := dockertest.Connect(t)
	plane, err := store.ControlPlane(t.Context())
	require.NoError(t, err)
	return e, plane.Etcd.Ref
}

// idle is a container that runs until it is killed.
func idle(ref string, networks ...engine.Attachment) engine.Spec {
	return engine.Spec{Image: ref, Entrypoint: []string{"etcd", "gateway", "start"}, Volumes: []string{"/data"}, Networks: networks}
}

var ryukSetting = os.Getenv("TESTCONTAINERS_RYUK_DISABLED")

func TestRyukIsLeftToTheUsersOwnContainers(t *testing.T) {
	e, ref := connect(t)
	c, err := e.Create(t.Context(), idle(ref))
	require.NoError(t, err)
	info, err := c.Inspect(t.Context())
	require.NoError(t, err)
	assert.Equal(t, ref, info.Config.Image)
	for label := range testcontainers.GenericLabels() {
		assert.NotContains(t, info.Config.Labels, label, "Ryuk removes what has these labels")
	}
	assert.Equal(t, ryukSetting, os.Getenv("TESTCONTAINERS_RYUK_DISABLED"))
}

func TestContainer(t *testing.T) {
	e, ref := connect(t)
	ctx := t.Context()
	outer, err := e.CreateNetwork(ctx, false)
	require.NoError(t, err)
	inner, err := e.CreateNetwork(ctx, true)
	require.NoError(t, err)
	spec := idle(ref, engine.Attachment{Network: outer.Name}, engine.Attachment{Network: inner.Name, Addr: inner.Addr(12)})
	spec.Publish = []uint16{23790}
	spec.Files = []engine.File{
		{Path: "/data/a b", Data: []byte{}, Mode: fs.ModeDir | 0o700, UID: 7},
		{Path: "/data/a b/key", Data: []byte("secret"), Mode: 0o600, UID: 7, GID: 8},
	}
	c, err := e.Start(ctx, spec)
	require.NoError(t, err)

	files, err := c.CopyOut(ctx, "/data/a b")
	require.NoError(t, err)
	assert.Equal(t, spec.Files, files)
	output, err := c.Exec(ctx, "etcd", "--version")
	require.NoError(t, err)
	assert.Contains(t, string(output), "etcd Version")
	_, err = c.Exec(ctx, "etcd", "--no-such-flag")
	require.ErrorContains(t, err, "no-such-flag")

	require.NoError(t, c.Kill(ctx))
	require.NoError(t, c.Kill(ctx))
	_, err = c.Published(ctx, 23790)
	require.ErrorContains(t, err, "exited")
	require.NoError(t, c.Start(ctx))
	info, err := c.Inspect(ctx)
	require.NoError(t, err)
	assert.Equal(t, inner.Addr(12), info.NetworkSettings.Networks[inner.Name].IPAddress)
	require.Len(t, info.HostConfig.PortBindings, 1, "none of the ports that the image exposes")
	assert.Equal(t, e.Local(), info.NetworkSettings.Ports[network.MustParsePort("23790/tcp")][0].HostIP.IsLoopback())

	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	require.NoError(t, e.Close(cancelled))
	owned, err := e.Owned(ctx)
	require.NoError(t, err)
	assert.Empty(t, owned)
	_, err = e.Client.VolumeInspect(ctx, info.Mounts[0].Name, client.VolumeInspectOptions{})
	assert.True(t, errdefs.IsNotFound(err), err)
	_, err = e.Start(ctx, idle(ref))
	assert.ErrorContains(t, err, "closed")
}

func TestFailedStartPullsNothingAndLeavesNothing(t *testing.T) {
	e, ref := connect(t)
	_, err := e.Start(t.Context(), engine.Spec{Image: "localhost/aftershock-test/absent"})
	require.ErrorContains(t, err, "is not on the engine")
	_, err = e.Start(t.Context(), engine.Spec{Image: ref, Entrypoint: []string{"/absent"}})
	require.ErrorContains(t, err, "/absent")
	owned, err := e.Owned(t.Context())
	require.NoError(t, err)
	assert.Empty(t, owned)
}

func TestNetworkAvoidsATakenSubnet(t *testing.T) {
	e, _ := connect(t)
	first, err := e.CreateNetwork(t.Context(), true)
	require.NoError(t, err)
	_, err = e.CreateNetworkAmong(t.Context(), first.Prefix)
	require.ErrorContains(t, err, "no free subnet")
	second, err := e.CreateNetworkAmong(t.Context(), slices.Insert(engine.CandidateSubnets(), 0, first.Prefix)...)
	require.NoError(t, err)
	assert.False(t, second.Prefix.Overlaps(first.Prefix))
}

func TestCloseOutwaitsACreation(t *testing.T) {
	e, ref := connect(t)
	_, err := e.CreateNetwork(t.Context(), true)
	require.NoError(t, err)
	done, err := e.Creating()
	require.NoError(t, err)
	closed := make(chan error)
	go func() { closed <- e.Close(t.Context()) }()
	awaitNothingOf(t, e, e.Owner)
	createKindNode(t, e, ref, e.Name("kind"))
	done()
	require.NoError(t, <-closed)
	assert.Zero(t, count(t, e, e.Owner))
}

// createKindNode makes a container as kind would: with the cluster's name, and no label of ours.
func createKindNode(t *testing.T, e *engine.Engine, ref, cluster string) *engine.Container {
	t.Helper()
	name := cluster + "-control-plane"
	_, err := e.Client.ContainerCreate(t.Context(), client.ContainerCreateOptions{
		Name:   name,
		Config: &container.Config{Image: ref, Cmd: []string{"etcd"}, Labels: map[string]string{"io.x-k8s.kind.cluster": cluster}},
	})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, e.RemoveContainer(context.Background(), name)) })
	return e.Container(name)
}
