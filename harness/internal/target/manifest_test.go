package target

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/yamlfile"
)

const threeObjects = `---
# Source: a chart
---
{apiVersion: v1, kind: Namespace, metadata: {name: sys}}
--- # the accounts
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: ServiceAccount, metadata: {namespace: sys, name: app}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: conf}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: conf}
data:
  text: |
    é
    ---
`

func saved(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "install.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func TestAManifestReadsTheSameHoweverItWasSaved(t *testing.T) {
	want, err := ReadManifest(saved(t, threeObjects))
	require.NoError(t, err)
	require.Len(t, want, 3)
	assert.Equal(t, map[string]any{"text": "é\n---\n"}, want[2]["data"])

	windows := strings.ReplaceAll(threeObjects, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	require.NoError(t, err)
	for _, text := range []string{windows, "\ufeff" + windows, wide} {
		got, err := ReadManifest(saved(t, text))
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestABadManifestIsRefusedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		threeObjects + "---\na: 1\nb: c: d\n": "install.yaml:21:1: bad YAML: mapping values are not allowed",
		threeObjects + "---\nkind: Secret\n":  "install.yaml:20:1: this document is not a whole manifest",
		"404: Not Found":                      "install.yaml:1:1: this document is not a whole manifest",
		"# nothing\n":                         "install.yaml:1:1: the file holds no Kubernetes object",
	} {
		_, err := ReadManifest(saved(t, text))
		assert.ErrorContains(t, err, want)
	}
}

func TestAnImportedTargetHoldsItsObjectsWhateverTheirSize(t *testing.T) {
	shape := Shape{Suite: "bare", Cluster: true, Roles: []RoleShape{{Name: "node", PodLink: "api", Links: []string{"api"}}}}
	for _, size := range []int{1, 2 * yamlfile.MaxBytes} {
		objects := []scenario.Object{
			{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": map[string]any{"namespace": "sys", "name": "app"}},
			{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "c"}, "data": map[string]any{"no": "1.10", "k": strings.Repeat("x", size) + "\n\t# ${ca}"}},
		}
		role := map[string]any{"image": "mine", "env": map[string]string{"KUBERNETES_SERVICE_PORT": "1"}, "identity": map[string]any{"service-account": "sys/app"}}
		keys := scenario.Object{"name": "mine", "roles": map[string]any{"node": role}, "objects": objects}
		text, beside, err := Imported(shape, keys, []string{"a heading\nof: two lines"}, "install.yaml")
		require.NoError(t, err)
		assert.Equal(t, size > 1, beside != nil)

		got, err := Parse(filepath.Join(filepath.Dir(saved(t, string(beside))), "target.yaml"), text, []Shape{shape})
		require.NoError(t, err)
		assert.Equal(t, objects, got.Objects)
		assert.Equal(t, map[string]string{"KUBERNETES_SERVICE_HOST": "${link.api.host}", "KUBERNETES_SERVICE_PORT": "1"}, got.Roles["node"].Env)
		assert.Contains(t, fmt.Sprint(got.Roles["node"].Files), "/var/run/secrets/kubernetes.io/serviceaccount/token ${token}")
	}
}
