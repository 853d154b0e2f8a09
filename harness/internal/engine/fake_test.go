package engine

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/moby/moby/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fake is an engine that gives the replies listed for the last word of a path, in turn, and then the last for ever.
// One that starts with a message is a refusal.
func fake(t *testing.T, replies map[string][]string) *Engine {
	t.Helper()
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		word := path.Base(r.URL.Path)
		if left := replies[word]; len(left) > 0 {
			w.Header().Set("Content-Type", "application/json")
			if strings.HasPrefix(left[0], `{"message"`) {
				w.WriteHeader(http.StatusInternalServerError)
			}
			_, _ = io.WriteString(w, left[0])
			replies[word] = left[min(1, len(left)-1):]
		}
	}))
	t.Cleanup(server.Close)
	docker, err := client.New(client.WithHost("tcp://" + server.Listener.Addr().String()))
	require.NoError(t, err)
	return &Engine{Client: docker, Host: "127.0.0.1", timeout: Timeout}
}

func TestAPortThatIsPublishedLateIsAwaited(t *testing.T) {
	inspection := func(bindings string) string {
		return `{"State": {"Running": true}, "HostConfig": {"PortBindings": {"80/tcp": [{}]}},
			"NetworkSettings": {"Ports": {"80/tcp": [` + bindings + `]}}}`
	}
	c := fake(t, map[string][]string{"json": {inspection(""), inspection(`{}`), inspection(`{"HostPort": "4321"}`)}}).Container("c")
	address, err := c.Published(t.Context(), 80)
	require.NoError(t, err)
	assert.Equal(t, "127.0.0.1:4321", address)
	_, err = c.Published(t.Context(), 81)
	require.ErrorContains(t, err, "does not publish port 81")
}

func TestTheEngineDescribesItsOwnMachine(t *testing.T) {
	for component, podman := range map[string]bool{"Engine": false, "Podman Engine": true} {
		e := fake(t, map[string][]string{
			"version": {`{"Os": "linux", "Arch": "arm64", "Components": [{"Name": "` + component + `"}]}`},
			"info":    {`{"NCPU": 97}`},
		})
		require.NoError(t, e.describe(t.Context()))
		assert.Equal(t, []any{Platform{"linux", "arm64"}, 97, podman}, []any{e.Platform, e.Cores, e.Podman})
	}
}

func TestTheVolumeOfAKindNodeOnPodmanIsOwned(t *testing.T) {
	owner, err := newOwner(t.Context())
	require.NoError(t, err)
	e := fake(t, map[string][]string{"json": {`[]`}, "networks": {`[]`}, "volumes": {`{"Volumes": [
		{"Name": "ours", "Labels": {"aftershock-` + owner + `-1-kind-control-plane": "true"}},
		{"Name": "theirs", "Labels": {"kind-control-plane": "true"}},
		{"Name": "bare"}]}`}})
	e.Owner = owner
	owned, err := e.Owned(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []Resource{{Kind: KindVolume, Name: "ours", Owner: owner, id: "ours"}}, owned)
}

func TestASubnetThatPodmanHasGivenOutIsPassedOver(t *testing.T) {
	subnets := candidateSubnets()
	taken := `{"message": "subnet ` + subnets[0].String() + ` is already used on the host or by another config"}`
	made, err := fake(t, map[string][]string{"create": {taken, `{}`}}).createNetwork(t.Context(), true, subnets)
	require.NoError(t, err)
	assert.Equal(t, subnets[1], made.Prefix)

	_, err = fake(t, map[string][]string{"create": {`{"message": "no bridge"}`, `{}`}}).createNetwork(t.Context(), true, subnets)
	require.ErrorContains(t, err, "no bridge")
}
