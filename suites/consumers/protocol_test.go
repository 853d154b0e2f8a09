package consumers

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

var router = Suite().Targets["openshift-router"]

// settingsOf returns those of a target file, over the reference's.
func settingsOf(target []byte) map[string]string {
	var file struct{ Settings map[string]string }
	for _, text := range [][]byte{reference, target} {
		if err := yaml.Unmarshal(text, &file); err != nil {
			panic(err)
		}
	}
	return file.Settings
}

func untuned(name string) time.Duration { return timings[name] }

func configOf(target []byte) config {
	settings := settingsOf(target)
	c, err := readConfig(untuned, func(name string) string { return settings[name] })
	if err != nil {
		panic(err)
	}
	return c
}

// put writes a step over an object.
func put(t *testing.T, p *protocol, object *unstructured.Unstructured, s PutConsumer) *unstructured.Unstructured {
	e, manifest, err := p.render(s)
	require.NoError(t, err)
	fill(object, manifest, e, s.Finalizer)
	return object
}

func parse(t *testing.T, text string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	require.NoError(t, object.UnmarshalJSON([]byte(text)))
	return object
}

func TestTheDefaultObjectIsHTNNsAndReadsBackAsItWasPut(t *testing.T) {
	p := configOf(reference).protocol
	object := parse(t, `{"kind":"Consumer","metadata":{"namespace":"default","name":"a","annotations":{"theirs":"kept"}}}`)
	for _, c := range []struct {
		step PutConsumer
		spec string
		keys []credential
	}{
		{PutConsumer{Name: "a", Key: "k", AccessKey: "h", Rate: 3}, `{"auth": {
			"keyAuth": {"config": {"key": "k.k7c1e9a4"}},
			"hmacAuth": {"config": {"accessKey": "h.k7c1e9a4", "secretKey": "h.s5d2b8f0"}}},
			"filters": {"limitReq": {"config": {"average": 3}}}}`,
			[]credential{{defaultNamespace, pluginHMAC, "h"}, key("k")}},
		{PutConsumer{Name: "a", AccessKey: "h", SnakeCase: true, Invalid: true}, `{"auth": {
			"hmacAuth": {"config": {"access_key": "h.k7c1e9a4", "secret_key": "h.s5d2b8f0"}},
			"noSuchPlugin": {"config": {}}}}`,
			[]credential{{defaultNamespace, pluginHMAC, "h"}}},
	} {
		spec, err := json.Marshal(put(t, p, object, c.step).Object["spec"])
		require.NoError(t, err)
		assert.JSONEq(t, c.spec, string(spec))
		got, err := p.read(object)
		require.NoError(t, err)
		assert.Equal(t, consumer{Ref: refTo("", "a"), Credentials: c.keys, Invalid: c.step.Invalid}, got)
		assert.Equal(t, "kept", object.GetAnnotations()["theirs"])
		assert.NotContains(t, object.GetAnnotations()[editAnnotation], keySuffix)
	}
}

func assertVerdicts(t *testing.T, target []byte, verdicts map[string]string) {
	p := configOf(target).protocol
	for status, want := range verdicts {
		object := parse(t, `{"kind":"Any","metadata":{"generation":2},"status":`+status+`}`)
		c, err := p.read(put(t, p, object, PutConsumer{Name: "a", Key: "k"}))
		require.NoError(t, err, status)
		assert.Equal(t, want, c.Verdict, status)
		assert.NotContains(t, c.Status, "lastTransitionTime")
	}
}

func TestOnlyAConditionOnThePresentGenerationIsAVerdict(t *testing.T) {
	assertVerdicts(t, reference, map[string]string{
		`{"conditions":[{"type":"Accepted","status":"True","reason":"Fine","observedGeneration":2}]}`:      accepted,
		`{"conditions":[{"type":"Accepted","status":"False","reason":"Conflict","observedGeneration":2}]}`: conflict,
		`{"conditions":[{"type":"Accepted","status":"False","reason":"Accepted","observedGeneration":2}]}`: "",
		`{"conditions":[{"type":"Accepted","status":"True","observedGeneration":1}]}`:                      "",
		`{"conditions":[{"type":"Ready","status":"True","observedGeneration":2},"odd"]}`:                   "",
		`{}`: "",
	})
}

func TestARoutesVerdictIsAboutItsPresentHost(t *testing.T) {
	status := func(host, condition string) string {
		return `{"ingress":[{"host":"` + host + `.k7c1e9a4","routerName":"public","wildcardPolicy":"None",` +
			`"conditions":[{"type":"Admitted","lastTransitionTime":"2026-01-01T00:00:00Z",` + condition + `}]}]}`
	}
	assertVerdicts(t, router, map[string]string{
		status("k", `"status":"True"`):                                accepted,
		status("k", `"status":"False","reason":"HostAlreadyClaimed"`): conflict,
		status("k", `"status":"False","reason":"RouteNotAdmitted"`):   "RouteNotAdmitted",
		status("old", `"status":"True"`):                              "",
	})
}

func TestAHostIsOneKeyInEveryNamespaceAndCase(t *testing.T) {
	p := configOf(router).protocol
	host := credential{Plugin: "host", Word: "red"}
	for _, s := range []PutConsumer{{Name: "a", Key: "Red"}, {Name: "a", Namespace: "other", AccessKey: "red"}} {
		e, _, err := p.render(s)
		require.NoError(t, err)
		assert.Equal(t, []credential{host}, e.Credentials)
	}
	request, err := p.present(t.Context(), host)
	require.NoError(t, err)
	assert.Equal(t, "red.k7c1e9a4", request.Host)

	a, err := p.interpret(host, &http.Response{StatusCode: http.StatusOK, Header: http.Header{"X-Route": {"other/a"}}}, nil)
	require.NoError(t, err)
	assert.Equal(t, servedAs(host, ref{"other", "a"}), a)
	assert.True(t, a.serves(ref{"other", "a"}))
	assert.False(t, a.serves(refTo("", "a")))

	a, err = p.interpret(host, &http.Response{StatusCode: http.StatusServiceUnavailable}, nil)
	require.NoError(t, err)
	assert.Equal(t, http.StatusUnauthorized, a.Status)
	assert.Equal(t, `host key "red" gives 503`, a.String())
}

func TestAWrongSettingIsNamedBeforeAnyRun(t *testing.T) {
	for _, c := range []struct{ setting, text, want string }{
		{"tie", "newest", "give one of: holder, oldest, nobody"},
		{"finalizers", "no", "give one of: true, false"},
		{"refusal", "200", "from 300 to 599"},
		{"resource", "Routes.v1", "the plural alone"},
		{"keys", `[{"kind": "host", "word": claim.key}]`, "use claim.accessKey where claim.key is empty"},
		{"keys", `[{"kind": "host", "wrod": claim.key}]`, `unknown field "[0].wrod"`},
		{"keys", `[{"word": claim.key}]`, "a kind of its own"},
		{"object", `{"kind": `, "is wrong at 1:10"},
		{"object", `{"spec": claim.title}`, "no such key: title"},
		{"object", `{"spec": {}}`, "apiVersion and kind"},
		{"object", `{"apiVersion": "v1", "kind": "A", "metadata": {"labels": {"a": 1}}}`, "labels as a map of text"},
		{"verdict", "status.phase", "write CEL over self"},
		{"verdict", "self.status.phase", "for what may be absent"},
		{"verdict", "true", "must give text"},
		{"verdict", "null", "must give text"},
		{"request", `{"path": "@elsewhere"}`, "starting with /"},
		{"request", `{"path": "/", "headers": {"A": "b\nc"}}`, "one line as its value"},
		{"holder", "reply", "write CEL over headers and body"},
	} {
		settings := settingsOf(reference)
		settings[c.setting] = c.text
		name, err := checkTarget(untuned, func(name string) string { return settings[name] })
		require.ErrorContains(t, err, c.want)
		assert.Equal(t, c.setting, name, err)
	}
}

func TestAnExpressionThatFailsInARunHasNothingJudged(t *testing.T) {
	d, w := newStranger()
	require.NoError(t, d.prober.protocol.holder.compile(func(string) string { return "headers.absent" }, "holder", "", "headers"))
	require.ErrorContains(t, d.prober.follow(t.Context()), "the setting holder fails")
	require.Error(t, audit(t, d))
	assert.Empty(t, w.past.Events)
}

func TestStepsRefuseWhatCannotBeSent(t *testing.T) {
	require.NoError(t, PutConsumer{Name: "a", Key: "Red_1"}.Validate())
	require.ErrorContains(t, PutConsumer{Name: "a"}.Validate(), "give it key, access-key or both")
	require.ErrorContains(t, PutConsumer{Name: "a", Key: "two words"}.Validate(), "cannot stand for a key")
	require.ErrorContains(t, DeleteConsumer{Name: "A"}.Validate(), "cannot name a consumer")
	require.ErrorContains(t, AwaitVerdict{Name: "a", Namespace: "x/y"}.Validate(), "cannot name a consumer")
}
