package image

import (
	"context"
	"errors"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/jsonstream"
	"github.com/moby/moby/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// appleSilicon is an arm64 engine whose registry has every image for amd64 alone.
type appleSilicon struct {
	client.ImageAPIClient
	client.ImagePullResponse
	pulled bool
}

func (a *appleSilicon) ImageInspect(context.Context, string, ...client.ImageInspectOption) (found client.ImageInspectResult, _ error) {
	if !a.pulled {
		return found, errdefs.ErrNotFound
	}
	found.Os, found.Architecture = "linux", "amd64"
	return found, nil
}

func (a *appleSilicon) ImagePull(_ context.Context, _ string, o client.ImagePullOptions) (client.ImagePullResponse, error) {
	if a.pulled = len(o.Platforms) == 1 && o.Platforms[0].Architecture == "amd64"; !a.pulled {
		return nil, errors.New("no matching manifest for linux/arm64/v8 in the manifest list entries")
	}
	return a, nil
}

func (*appleSilicon) JSONMessages(context.Context) iter.Seq2[jsonstream.Message, error] {
	return func(func(jsonstream.Message, error) bool) {}
}

func TestAnAMD64ImageIsEmulatedOnARM64UnlessItIsTheNode(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	const ref = "example.test/app:v1"
	var log strings.Builder
	s := offlineStore(t.TempDir())
	s.docker, s.arch, s.patience, s.progress = &appleSilicon{}, "arm64", time.Minute, &log
	got, err := s.Resolve(t.Context(), ref)
	require.NoError(t, err)
	assert.Equal(t, ref, got)
	assert.Contains(t, log.String(), "emulation")

	s.nodeImage = ref
	_, err = s.Node(t.Context())
	require.ErrorContains(t, err, "is for linux/amd64, but the engine runs linux/arm64")
}
