package target

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/internal/scenario"
)

func TestATargetTakesValuesFromTheEnvironment(t *testing.T) {
	t.Setenv("PLAIN", "a ${env.ENCODED} b")
	t.Setenv("ENCODED", "c3dvcmRmaXNo")
	file := filepath.Join(filepath.Dir(saved(t, `
{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {k: "${env.ENCODED}"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {k: "${env.THEIRS} $${env.THEIRS}"}}`)), "target.yaml")
	got, err := Parse(file, []byte(`{version: 1, name: t, suite: bare, object-files: [install.yaml], objects: [
  {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {k: "${env.PLAIN} $${env.PLAIN} ${HOME} $${x} ${"}}]}`),
		[]Shape{{Suite: "bare", Cluster: true, Reference: &Target{}}})
	require.NoError(t, err)
	var values []any
	for _, o := range got.Private.Objects {
		values = append(values, o["data"].(map[string]any)["k"])
	}
	assert.Equal(t, []any{"c3dvcmRmaXNo", "${env.THEIRS} $${env.THEIRS}", "a ${env.ENCODED} b ${env.PLAIN} ${HOME} $${x} ${"}, values)
	assert.Equal(t, []string{"swordfish"}, got.Private.SecretData)
	assert.Equal(t, []string{"ENCODED", "PLAIN"}, got.Private.Variables)
}

func TestAnImportedObjectMeansWhatItsManifestSaid(t *testing.T) {
	shape := Shape{Suite: "bare", Cluster: true, Reference: &Target{}}
	for _, padding := range []int{0, maxInline} {
		var objects []scenario.Object
		for kind, field := range map[string]string{"Secret": "stringData", "ConfigMap": "data"} {
			data := map[string]any{"k": "${env.THEIRS} $${env.THEIRS}", "padding": strings.Repeat("x", padding)}
			objects = append(objects, scenario.Object{"apiVersion": "v1", "kind": kind, "metadata": map[string]any{"name": "a"}, field: data})
		}
		text, beside, err := Imported(shape, scenario.Object{"name": "t", "objects": objects}, nil, "install.yaml")
		require.NoError(t, err)
		got, err := Parse(filepath.Join(filepath.Dir(saved(t, string(beside))), "target.yaml"), text, []Shape{shape})
		require.NoError(t, err)
		assert.Equal(t, objects, got.Private.Objects)
	}
}
