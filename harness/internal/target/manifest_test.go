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
	want, err := readObjectFile(saved(t, threeObjects))
	require.NoError(t, err)
	require.Len(t, want, 3)
	assert.Equal(t, map[string]any{"text": "é\n---\n"}, want[2]["data"])

	windows := strings.ReplaceAll(threeObjects, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	require.NoError(t, err)
	for _, text := range []string{windows, "\ufeff" + windows, wide, strings.ReplaceAll(threeObjects, "\n", "\r")} {
		got, err := readObjectFile(saved(t, text))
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
		_, err := readObjectFile(saved(t, text))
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

func TestAStreamOfJSONIsReadWhole(t *testing.T) {
	const account = "{\n\t\"apiVersion\": \"v1\", \"kind\": \"ServiceAccount\",\n\t\"metadata\": {\"name\": \"%s\"}\n}"
	for _, between := range []string{"", " ", "\n", "\r\n\r\n", "\n---\n", " # next\n---\n"} {
		got, err := readObjectFile(saved(t, fmt.Sprintf(account+between+account+between+account, "a", "b", "c")))
		require.NoError(t, err, "%q", between)
		assert.Len(t, got, 3, "%q", between)
	}
}

func TestNamesakesOfTwoGroupsAndLargeNumbersAreKept(t *testing.T) {
	got, err := readObjectFile(saved(t, `{apiVersion: v1, kind: Service, metadata: {name: a}}
---
{apiVersion: serving.example/v1, kind: Service, metadata: {name: a}, id: 9007199254740993}`))
	require.NoError(t, err)
	require.Len(t, got, 2)
	assert.Equal(t, int64(9007199254740993), got[1]["id"])
}

func TestAManifestIsDecodedStrictly(t *testing.T) {
	const (
		first      = "{apiVersion: v1, kind: Namespace, metadata: {name: sys}}\n---\n"
		deployment = first + "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: d}\nspec:\n"
		secret     = first + "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n  password: "
		object     = `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}}` + "\n"
	)
	for _, c := range [][2]string{
		{deployment + "  paused: false\n  replicas: \"2\"\n", `8:1: the Deployment "d": spec.replicas must be a whole number, .*; write one without quotes`},
		{deployment + "  replicas: 1.5\n", `7:1: .*spec.replicas must be a whole number`},
		{deployment + "  Replicas: 2\n", `7:1: the Deployment "d": unknown field "spec.Replicas"; correct`},
		{deployment + "  replicas: 1\n  replicas: 2\n", `8:1: duplicate field "replicas"; remove`},
		{deployment + "  template:\n    spec:\n      containers:\n      - name: a\n      - name: b\n        arg: []\n", `12:1: .*unknown field "spec.template.spec.containers\[1\].arg"`},
		{deployment + "  template:\n    spec:\n      containers:\n      - env:\n        - {name: A, value: no}\n", `11:1: .*value must be text, .*; put the value in quotes`},
		{first + "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w, label: {}}}", `3:1: the Widget "w": unknown field "metadata.label"`},
		{first + "apiVersion: v1\nkind: List\nitems:\n- {}\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: 1}}\n", `7:1: the ConfigMap "c"`},
		{first + "apiVersion: v1\nkind: List\nitems: {kind: Secret}\n", `3:1: this document is not a whole manifest`},
		{"{apiVersion: v1, kind: Namespace, metadata: {name: a}}\n{apiVersion: v1, kind: Namespace, metadata: {name: b}}\n", `\d:1: bad YAML: .*put --- between`},
		{object + strings.Replace(object, `"a"`, "\"\xe9\"", 1), `2:1: this is not UTF-8`},
		{object + object + "{\n\"kind\": }", `4:1: bad JSON`},
		{object + object + `{"kind": `, `3:1: bad JSON: unexpected EOF`},
		{object + "{\n\"kind\": \"A\",\n\"kind\": \"B\"}", `\d:1: duplicate field "kind"`},
		{object + "{\"apiVersion\": \"v1\", \"kind\": \"Namespace\",\n\"metadata\": {\"name\": \"b\"},\n\"spek\": {}}", `4:1: the Namespace "b": unknown field "spek"`},

		{secret + "4242424242\n", `6:1: the Secret "s": stringData must be text`},
		{secret + "*4242424242\n", `7:1: bad YAML: unknown anchor <hidden>`},
		{secret + "!!int x4242424242\n", `3:1: bad YAML: `},
		{secret + "{{ x4242424242 }}\n", `3:1: bad YAML: `},
		{secret + "|\n---4242424242\n", `3:1: after this line`},
		{strings.Replace(secret, "stringData", "data", 1) + "4242424242!\n", `3:1: the Secret "s": illegal base64`},
	} {
		_, err := readObjectFile(saved(t, c[0]))
		require.Error(t, err, c[0])
		assert.Regexp(t, "install.yaml:"+c[1], err.Error())
		assert.NotContains(t, err.Error(), "4242424242")
	}
}
