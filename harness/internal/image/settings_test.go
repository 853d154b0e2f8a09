package image

import (
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock"
)

func clearSettings(t testing.TB) {
	for _, name := range []string{envMode, envNodeImage, envVersion, envCache} {
		t.Setenv(name, "")
	}
}

func TestBadSettingsAreNamedWithARemedy(t *testing.T) {
	for _, c := range []struct{ name, value, remedy string }{
		{envMode, "Build", "auto, pull, build or pull-or-build"},
		{envNodeImage, "kindest/node v1.36", "such as kindest/node:"},
		{envVersion, "1.36", "such as " + kubernetesVersion},
		{envVersion, "v1.36.1/../x", "such as " + kubernetesVersion},
	} {
		clearSettings(t)
		t.Setenv(c.name, c.value)
		_, err := readSettings()
		require.ErrorContains(t, err, c.name+` is "`+c.value+`"`)
		require.ErrorContains(t, err, c.remedy)
	}
}

func TestSettingsAreNormalised(t *testing.T) {
	clearSettings(t)
	t.Setenv(envVersion, "1.36.1")
	t.Setenv(envCache, "relative")
	cache, err := filepath.Abs("relative")
	require.NoError(t, err)
	got, err := readSettings()
	require.NoError(t, err)
	assert.Equal(t, settings{mode: modeAuto, version: "v1.36.1", cache: cache}, got)
}

func TestPinsAgree(t *testing.T) {
	for file, want := range map[string]string{
		"images/harness/kubernetes/kubernetes.mod":                "k8s.io/kubernetes " + kubernetesVersion + " ",
		"images/harness/kindnode/root/etc/containerd/config.toml": `"` + Repository + "/pause:" + pauseTag + `"`,
	} {
		content, err := fs.ReadFile(aftershock.Source, file)
		require.NoError(t, err)
		assert.Contains(t, string(content), want, file)
	}
	assert.Regexp(t, `^kindest/node:v[0-9.]+@sha256:[0-9a-f]{64}$`, official.node)
}
