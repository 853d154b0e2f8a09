package published

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func directory(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func configMap(name string) string {
	return "apiVersion: v1\r\nkind: ConfigMap\r\nmetadata: {name: " + name + "}\r\n"
}

func TestAKustomizationReadsAllOfAFileInUTF16(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().
		String(configMap("a") + "---\r\n" + configMap("b"))
	require.NoError(t, err)
	dir := directory(t, map[string]string{"kustomization.yaml": "resources: [m.yaml]", "m.yaml": wide})
	got, err := Read([]string{dir}, Options{})
	require.NoError(t, err)
	assert.Equal(t, []string{"ConfigMap <nil>/a", "ConfigMap <nil>/b"}, names(got))
}

func TestAChartReadsATemplateInUTF16(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(configMap("{{ .Chart.Name }}"))
	require.NoError(t, err)
	dir := directory(t, map[string]string{"Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0}"})
	require.NoError(t, os.CopyFS(filepath.Join(dir, "templates"), os.DirFS(directory(t, map[string]string{"m.yaml": wide}))))
	got, err := Read([]string{dir}, Options{})
	require.NoError(t, err)
	assert.Equal(t, []string{"ConfigMap <nil>/a"}, names(got))
}

func TestASampleTakesVariablesFromSet(t *testing.T) {
	t.Chdir(directory(t, map[string]string{"m.yaml": configMap("a"), "sample.yaml": configMap(`"${NAME}"`)}))
	options := Options{SamplePaths: []string{"sample.yaml"}}
	_, err := Read([]string{"m.yaml"}, options)
	require.ErrorContains(t, err, "give --set NAME=VALUE")
	options.Set = []string{"NAME=b"}
	got, err := Read([]string{"m.yaml"}, options)
	require.NoError(t, err)
	assert.Equal(t, []string{"ConfigMap <nil>/b"}, names(*got.Samples))
}

func TestABadKustomizationNeitherPanicsNorShowsASecret(t *testing.T) {
	for _, bad := range []string{
		`images: [{name: "(", newTag: x}]`,
		"secretGenerator: [{name: s, literals: [user=hunter2, hunter2]}]",
	} {
		dir := directory(t, map[string]string{
			"kustomization.yaml": "resources: [m.yaml]\n" + bad,
			"m.yaml":             "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: i}]}}",
		})
		_, err := Read([]string{dir}, Options{})
		require.ErrorContains(t, err, "correct the kustomization")
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAChartWithAPrivateFileIsPrivate(t *testing.T) {
	unpack(t)
	require.NoError(t, os.Chmod("chart", 0o755))
	for mode, private := range map[os.FileMode]bool{0o644: false, 0o600: true} {
		require.NoError(t, os.Chmod("chart/values.yaml", mode))
		got, err := Read([]string{"chart"}, Options{Set: []string{"account=x"}})
		require.NoError(t, err)
		assert.Equal(t, private, got.Private)
	}
}
