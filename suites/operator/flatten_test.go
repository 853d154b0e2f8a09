package operator

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"
)

func manifest(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	o := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte("apiVersion: v1\nkind: Thing\n"+text), o))
	return o
}

func TestAnObjectIsSpelledWithoutWhatNoTwoRunsShare(t *testing.T) {
	const living, dead = "11111111-2222-3333-4444-555555555555", "99999999-2222-3333-4444-555555555555"
	hidden, err := parseMasks("secrets spec\r\n\npods/web-* status.conditions[*].message\npods/other spec\n")
	require.NoError(t, err)
	sp := &speller{
		generated: map[string]string{"web-abcde": "web-", "web-abcde-fghij": "web-abcde-"},
		living:    map[string]id{living: {"replicasets.apps", "default", "web-abcde"}},
		nodes:     []string{"operator-1"},
	}
	got := hidden.object(sp.object(id{"pods", "default", "web-abcde-fghij"}, manifest(t, `
metadata:
  name: web-abcde-fghij
  resourceVersion: "7"
  generation: 3
  deletionTimestamp: "2026-01-02T03:04:05Z"
  finalizers: [b, a]
  ownerReferences: [{name: web-abcde, uid: `+living+`}, {name: old, uid: `+dead+`}]
spec: {by: operator-1, rules: [{port: 80}], empty: {}}
status:
  observedGeneration: 3
  conditions: [{type: Ready, observedGeneration: 2, message: anything, reason: "since 2026-01-02T03:04:05.678+01:00"}]
`)))
	assert.Equal(t, object{ID: id{"pods", "default", "web-*-*"}, Awaits: []string{"b", "a"}, Fields: map[string]string{
		"metadata.deletionTimestamp":                  "<time>",
		"metadata.finalizers":                         "[a, b]",
		"metadata.ownerReferences[web-*].name":        "web-*",
		"metadata.ownerReferences[web-*].uid":         "<uid of replicasets.apps default/web-*>",
		"metadata.ownerReferences[old].name":          "old",
		"metadata.ownerReferences[old].uid":           "<uid>",
		"spec.by":                                     "operator-*",
		"spec.rules[0].port":                          "80",
		"status.observedGeneration":                   "current",
		"status.conditions[Ready].type":               "Ready",
		"status.conditions[Ready].observedGeneration": "behind",
		"status.conditions[Ready].reason":             "since <time>",
	}}, got)
}

func TestASecretsDataStaysOutOfTheHistory(t *testing.T) {
	spell := func(value string) string {
		return (&speller{}).object(id{Resource: "secrets"}, manifest(t, "data: {password: "+value+"}")).Fields["data.password"]
	}
	assert.NotContains(t, spell("aHVudGVyMg=="), "aHVudGVy")
	secret := manifest(t, "data: {password: aHVudGVyMg==}")
	secret.SetKind("Secret")
	seen, _ := Await{Field: "data.password", Equals: "other"}.metBy(secret)
	assert.NotContains(t, seen, "aHVudGVy")
	assert.NotContains(t, spell("aHVudGVyMg=="), fmt.Sprintf("%.6x", sha256.Sum256([]byte("aHVudGVyMg=="))))
	quoting := apierrors.NewInvalid(schema.GroupKind{}, "", field.ErrorList{field.Invalid(field.NewPath("patch"), "aHVudGVyMg==", "")})
	assert.Equal(t, "Invalid, at patch", reason(place{resource: schema.GroupVersionResource{Resource: "secrets"}}, quoting))
	assert.NotEqual(t, spell("aHVudGVyMg=="), spell("aHVudGVyMw=="))
}

func TestMasks(t *testing.T) {
	all, err := parseMasks("configmaps/*-lock\ndeployments .status\n* metadata.annotations.example.com/run\n")
	require.NoError(t, err)
	web := id{"deployments.apps", "default", "web"}
	assert.True(t, all.hideObject(configMap("leader-lock")))
	assert.False(t, all.hideObject(configMap("leader-locks")))
	assert.False(t, all.hideObject(web))
	assert.True(t, all.hideField(web, "status.replicas"))
	assert.False(t, all.hideField(web, "statusCode"))
	assert.True(t, all.hideField(configMap("a"), "metadata.annotations.example.com/run"))

	_, err = parseMasks("Deployment status")
	assert.ErrorContains(t, err, `"Deployment status"; write RESOURCE`)
}

func TestAwait(t *testing.T) {
	db := manifest(t, `
metadata: {name: db, generation: 2}
status: {replicas: 3, error: "", conditions: [{type: Ready, status: "True", observedGeneration: 2}, {type: Synced, status: "True", observedGeneration: 1}]}`)
	for s, want := range map[Await]bool{
		{}:                                         true,
		{Field: "status.error", Empty: true}:       true,
		{Field: "status.replicas", Empty: true}:    false,
		{Field: "status.other", Empty: true}:       false,
		{Condition: "Ready", Empty: true}:          false,
		{Gone: true}:                               false,
		{Condition: "ready"}:                       true,
		{Condition: "Ready", Equals: "False"}:      false,
		{Condition: "Synced"}:                      false,
		{Condition: "Other"}:                       false,
		{Field: "status.replicas"}:                 true,
		{Field: "status.other"}:                    false,
		{Field: "status.replicas", Equals: "2"}:    false,
		{Field: "{.status.replicas}", Equals: "3"}: true,
		{Field: `status.conditions[?(@.type=="Ready")].status`, Equals: "True"}: true,
	} {
		seen, met := s.metBy(db)
		assert.Equal(t, want, met, "%s: %s", s.wanted(), seen)
	}
	_, met := Await{Field: "status.replicas"}.metBy(manifest(t, "metadata: {generation: 2}\nstatus: {replicas: 3, observedGeneration: 1}"))
	assert.False(t, met, "a status of an earlier generation")
}
