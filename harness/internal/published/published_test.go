package published

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
)

func unpack(t *testing.T) {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/sources.txtar")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	for _, f := range archive.Files {
		require.NoError(t, os.MkdirAll(filepath.Dir(f.Name), 0o755))
		require.NoError(t, os.WriteFile(f.Name, f.Data, 0o644))
		require.NoError(t, os.Chmod(f.Name, 0o644))
	}
}

func names(r Release) (all []string) {
	for _, o := range r.Objects {
		metadata := o["metadata"].(map[string]any)
		all = append(all, fmt.Sprint(o["kind"], " ", metadata["namespace"], "/", metadata["name"]))
	}
	return all
}

func TestEachFormOfSource(t *testing.T) {
	unpack(t)
	c, err := loader.Load("chart")
	require.NoError(t, err)
	archive, err := chartutil.Save(c, ".")
	require.NoError(t, err)
	crd := "CustomResourceDefinition <nil>/widgets.example.com"
	for _, c := range []struct {
		sources []string
		options Options
		want    []string
	}{
		{[]string{"plain", "config/base/account.yaml"}, Options{}, []string{"Namespace <nil>/a", "Namespace <nil>/b", "ServiceAccount <nil>/app"}},
		{[]string{"config/default"}, Options{}, []string{"ServiceAccount sys/my-app", crd}},
		{[]string{"config/base/kustomization.yaml"}, Options{}, []string{"ServiceAccount <nil>/app", crd}},
		{[]string{"chart"}, Options{Set: []string{"account=x"}}, []string{crd, "ServiceAccount <nil>/widgets-x-small"}},
		{
			[]string{archive}, Options{Values: []string{"a.yaml", "b.yaml"}, Set: []string{"account=set"}, Namespace: "sys"},
			[]string{crd, "ServiceAccount sys/widgets-set-large"},
		},
	} {
		got, err := Read(c.sources, c.options)
		require.NoError(t, err)
		assert.ElementsMatch(t, c.want, names(got))
	}
}

func TestVariables(t *testing.T) {
	unpack(t)
	got, err := Read([]string{"variables.yaml"}, Options{Set: []string{"TAG=v2", "COUNT=3", "OWN=${OWN}"}})
	require.NoError(t, err)
	text := fmt.Sprint(got.Objects)
	for _, want := range []string{"image:app:v2", "replicas:3", "--address=:8443", "--role= ", "--own=${OWN}", "echo ${HOME}", "${SCRIPT:=1}"} {
		assert.Contains(t, text, want)
	}
	assert.Equal(t, []string{"took the defaults of ADDRESS, ROLE; --set NAME=VALUE gives another"}, got.Notes)
}

func TestErrorsSayWhereAndWhatToDo(t *testing.T) {
	unpack(t)
	for _, c := range []struct {
		source  string
		options Options
		want    string
	}{
		{"variables.yaml", Options{}, `variables.yaml:3:1: the Deployment "app": ${COUNT}, ${OWN}, ${TAG} was left unexpanded; give --set COUNT=`},
		{"plain", Options{Set: []string{"TYPO=1"}}, "the manifest has no ${TYPO}"},
		{"plain", Options{Set: []string{"image.tag=1"}}, "no source is a Helm chart"},
		{"plain", Options{Values: []string{"a.yaml"}}, "are for a Helm chart"},
		{"config", Options{}, "config holds no Kubernetes object"},
		{"broken", Options{}, "gone.yaml"},
		{"chart", Options{}, "name an account; give the chart what it needs with --values or --set"},
		{"chart", Options{Set: []string{"account=x,db.enabled=true"}}, "the chart db is not under charts/; run helm dependency build"},
		{"chart", Options{Set: []string{"account=x,size=a: b"}}, "widgets/templates/account.yaml (as rendered):"},
	} {
		_, err := Read([]string{c.source}, c.options)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestAPrivateFileMakesAPrivateRelease(t *testing.T) {
	unpack(t)
	for _, mode := range []os.FileMode{0o644, 0o600} {
		require.NoError(t, os.Chmod("config/base/account.yaml", mode))
		got, err := Read([]string{"config/default"}, Options{})
		require.NoError(t, err)
		assert.Equal(t, mode == 0o600, got.Private)
	}
}

func TestOneSampleOfEachKindIsFound(t *testing.T) {
	unpack(t)
	got, err := Read([]string{"config/default"}, Options{})
	require.NoError(t, err)
	assert.Equal(t, []string{filepath.FromSlash("config/samples/c.yaml")}, got.Samples.Sources)
}
