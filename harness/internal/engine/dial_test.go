package engine

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/docker/cli/cli/context/docker"
	"github.com/docker/cli/cli/context/store"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// SaveContexts returns a directory for DOCKER_CONFIG with a context for each host, by name.
func SaveContexts(t *testing.T, current string, hosts map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config.json"), []byte(`{"currentContext": "`+current+`"}`), 0o600))
	for name, host := range hosts {
		endpoints := map[string]any{docker.DockerEndpoint: docker.EndpointMeta{Host: host}}
		require.NoError(t, contextsIn(dir).CreateOrUpdate(store.Metadata{Name: name, Endpoints: endpoints}))
	}
	return dir
}

func contextsIn(dir string) *store.ContextStore {
	return store.New(filepath.Join(dir, "contexts"), store.NewConfig(nil))
}

func TestTheContextIsChosenAsByTheDockerCommand(t *testing.T) {
	dir := SaveContexts(t, "colima", map[string]string{
		"colima": "unix:///colima.sock", "far": "tcp://engine.test:2376", "tunnel": "ssh://engine.test",
	})
	tls := store.EndpointTLSData{Files: map[string][]byte{"ca.pem": []byte("authority")}}
	require.NoError(t, contextsIn(dir).ResetEndpointTLSMaterial("far", docker.DockerEndpoint, &tls))
	choose := func(dir, host, name string) (map[string]string, error) {
		t.Setenv("DOCKER_HOST", host)
		t.Setenv("DOCKER_CONTEXT", name)
		return contextVariables(dir)
	}

	got, err := choose(dir, "", "")
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"DOCKER_HOST": "unix:///colima.sock"}, got)

	got, err = choose(dir, "", "far")
	require.NoError(t, err)
	assert.Equal(t, []string{"tcp://engine.test:2376", "1"}, []string{got["DOCKER_HOST"], got["DOCKER_TLS_VERIFY"]})
	assert.FileExists(t, filepath.Join(got["DOCKER_CERT_PATH"], "ca.pem"))

	for _, none := range [][3]string{{dir, "unix:///named.sock", "far"}, {dir, "", "default"}, {t.TempDir(), "", ""}} {
		got, err := choose(none[0], none[1], none[2])
		require.NoError(t, err)
		assert.Empty(t, got, none)
	}
	for name, want := range map[string]string{"gone": "docker context use", "tunnel": "through ssh"} {
		_, err := choose(dir, "", name)
		require.ErrorContains(t, err, name)
		require.ErrorContains(t, err, want)
	}
}
