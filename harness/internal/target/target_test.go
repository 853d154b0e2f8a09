package target

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
)

const referenceFile = `version: 1
name: reference
suite: edge
roles:
  agent:
    image: localhost/agent
    args:
      - --server=${link.up}
      - --first=${link.up.server-1}
      - --defects=${defects}
      - --policy=${option.policy}
    env: {BOOT: "${boot.id}", SHELL_STYLE: "$${HOME}", RETRIES: 3}
    user: 1000
    ports: {http: 8080}
    ready: {port: http, path: /healthz}
    disks: [/var/lib/agent/]
    identity: {service-account: kube-system/agent}
    files:
      - {path: /etc/token, content: "${token}"}
  server:
    image: localhost/server
    replicas: 2
    args: ["--level=${option.level}", "${setting.prefix}"]
objects:
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: agent, namespace: kube-system}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {from: reference}}
timings: {quiet: 2s, converge: 30s}
settings: {prefix: /api}
defects: {forget: It forgets.}
options:
  policy: {default: wait, values: [wait, force]}
  level: {default: 1}
known: {fresh: Not yet mended.}
`

func shapes(t testing.TB) []Shape {
	shape := Shape{
		Suite: "edge", Cluster: true, Invariants: []string{"fresh", "converges"},
		Roles: []RoleShape{{Name: "agent", Ports: []string{"http"}, Links: []string{"up"}}, {Name: "server", Replicated: true}},
	}
	reference, err := Parse("reference.yaml", []byte(referenceFile), []Shape{shape})
	require.NoError(t, err)
	shape.Reference = reference
	return []Shape{shape, {Suite: "bare", Roles: []RoleShape{{Name: "node"}}}}
}

const (
	head      = "version: 1\nname: mine\nsuite: edge\n"
	ownAgent  = "  agent: {image: mine, ports: {http: 80}}\n"
	ownServer = "  server: {image: mine}\n"
)

func mustParse(t *testing.T, text string) *Target {
	got, err := Parse("t.yaml", []byte(text), shapes(t))
	require.NoError(t, err)
	return got
}

func TestReference(t *testing.T) {
	agent := shapes(t)[0].Reference.Roles["agent"]
	assert.Equal(t, []string{"/var/lib/agent"}, agent.Disks)
	assert.Equal(t, "1000", agent.User)
	assert.Equal(t, "3", agent.Env["RETRIES"])
	assert.Equal(t, &Probe{Port: "http", Path: "/healthz"}, agent.Ready)
}

func TestWhatIsLeftOutComesFromTheReference(t *testing.T) {
	all := shapes(t)
	got, err := Parse("t.yaml", []byte(head+"roles:\n"+ownServer+`timings: {quiet: 5s}
objects:
  - {apiVersion: v1, kind: Secret, metadata: {name: conf}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: conf, namespace: default}, data: {from: mine}}
`), all)
	require.NoError(t, err)
	assert.Equal(t, map[string]Role{"agent": all[0].Reference.Roles["agent"], "server": {Image: "mine"}}, got.Roles)
	assert.Equal(t, map[string]time.Duration{"quiet": 5 * time.Second, "converge": 30 * time.Second}, got.Timings)
	assert.Equal(t, map[string]string{"prefix": "/api"}, got.Settings)
	assert.Equal(t, []string{"forget"}, keys(got.Defects))
	assert.Equal(t, []string{"policy"}, keys(got.Options), "only the replaced server took a level")
	assert.Empty(t, got.Known)
	require.Len(t, got.Objects, 3)
	assert.Equal(t, map[string]any{"from": "mine"}, got.Objects[1]["data"])
	assert.Equal(t, "Secret", got.Objects[2]["kind"])
	assert.Equal(t, shapes(t), all, "the reference is left as it was")
}

func TestDefectsGoWithTheRoleThatTookThem(t *testing.T) {
	got := mustParse(t, head+"roles:\n"+ownAgent)
	assert.Empty(t, got.Defects)
	assert.Equal(t, []string{"level"}, keys(got.Options))
}

func TestReplacingEveryRoleInheritsOnlyTimingsAndSettings(t *testing.T) {
	got := mustParse(t, head+"roles:\n"+ownAgent+ownServer)
	assert.Empty(t, got.Defects)
	assert.Empty(t, got.Options)
	assert.Empty(t, got.Objects)
	assert.Len(t, got.Timings, 2)
	assert.Len(t, got.Settings, 1)
}

// agent is a file whose ninth line is the one given.
func agent(line string) string {
	return head + "roles:\n  agent:\n    image: mine\n    ports:\n      http: 80\n    " + line + "\n"
}

// mistakes are bad files, each with the start of its one error. bySchema is set
// for those that an editor should catch too.
var mistakes = []struct {
	text, want string
	bySchema   bool
}{
	{"version: 1\nname: n\nsuite: egde", `3:8: unknown suite "egde"; did you mean "edge"?`, false},
	{"version: 1\nname: n\nsuite: bare", `1:1: the role "node" is not filled`, false},
	{"version: 1\nname: n\nsuite: bare\nroles: {node: {image: i}}\nobjects: [{}]", `5:1: the suite bare has no cluster`, true},
	{head + "roles: {agnet: {image: i}}", `4:9: unknown role "agnet"; did you mean "agent"?`, false},
	{head + "roles: {server: {}}", `4:17: "server" in roles lacks the key "image"`, true},
	{head + "roles: {server: {image: a b}}", `4:25: "a b" is not the name of an image`, true},
	{head + "roles: {agent: {image: i}}", `4:16: the role agent lacks the port "http"`, false},
	{head + "roles: {agent: {image: i, ports: {http: 70000}}}", `4:41: "http" in ports is too large at 70000`, true},
	{head + "timings: {quite: 1s}", `4:11: unknown timing "quite"; did you mean "quiet"?`, false},
	{head + "timings: {quiet: soon}", `4:18: "quiet" in timings must be a duration`, true},
	{head + "settings: {x: y}", `4:12: unknown setting "x"; use one of: prefix`, false},
	{head + "known: {frehs: why}", `4:9: unknown invariant "frehs"; did you mean "fresh"?`, false},
	{head + "unchecked: {frehs: why}", `4:13: unknown invariant "frehs"; did you mean "fresh"?`, false},
	{head + `unchecked: {fresh: " "}`, `4:20: fresh is listed with no reason`, false},
	{head + `known: {fresh: ""}`, `4:16: fresh is listed with no reason`, false},
	{head + `defects: {"a,b": c}`, `4:11: "a,b" cannot be a defect's name`, false},
	{head + "options: {o: {default: c, values: [a, b]}}", `4:24: unknown default "c"; use one of: a, b`, false},
	{head + "objects: [{kind: Pod}]", `4:11: this object is not a whole manifest`, true},
	{head + "objects:\n- &o {apiVersion: v1, kind: Pod, metadata: {name: p}}\n- *o", `6:3: the Pod "p" is already on line 5`, false},
	{agent("agrs: []"), `9:5: unknown key "agrs"; did you mean "args"?`, true},
	{agent("replicas: 2"), `9:15: the role agent has just one node`, false},
	{agent("user: a b"), `9:11: "a b" is not a user`, true},
	{agent("env: {A=B: c}"), `9:11: "A=B" cannot name a variable`, false},
	{agent("ready: {port: htp}"), `9:19: unknown port name "htp"; did you mean "http"?`, false},
	{agent("ready: {port: http, path: healthz}"), `9:31: "healthz" is not an HTTP path`, true},
	{agent("disks: [data]"), `9:13: "data" cannot be a disk's path`, true},
	{agent("disks: [/a, /ab, /a/b]"), `9:22: the disk "/a/b" overlaps "/a"`, false},
	{agent("files: [{path: /a/../b, content: c}]"), `9:20: "/a/../b" cannot be a file's path`, false},
	{agent("identity: {groups: [g]}"), `9:16: groups belong to a user`, false},
	{agent("identity: {service-account: agent}"), `9:33: "agent" does not name a service account`, false},
	{agent("identity: {service-account: default/agent}"), `9:33: the service account "default/agent" is not among the objects`, false},
	{agent("identity: {user: u, service-account: kube-system/agent}"), `9:42: an identity is a user or a service account`, false},
	{agent(`args: ["${tokn}"]`), `9:12: unknown placeholder ${tokn}; did you mean ${token}?`, false},
	{agent(`args: ["${HOME}"]`), `9:12: unknown placeholder ${HOME}; write "$${" to pass it on`, false},
	{agent(`args: ["${node"]`), `9:12: "${" is never closed`, false},
	{agent(`args: ["${token}"]`), `9:12: ${token} needs a service account`, false},
	{agent(`command: ["${client.key}"]`), `9:15: ${client.key} needs a user`, false},
	{agent(`env: {K: "${kubeconfig}"}`), `9:14: ${kubeconfig} needs an identity`, false},
	{agent(`args: ["${link.down}"]`), `9:12: ${link.down} in the role agent: unknown link "down"; use one of: up`, false},
	{agent(`args: ["${link.up.server-3}"]`), `9:12: ${link.up.server-3}: unknown part of a link "server-3"`, false},
	{agent(`args: ["${option.x}"]`), `9:12: ${option.x}: unknown option "x"`, false},
	{agent(`files: [{path: /f, content: "${boot.id}"}]`), `9:33: ${boot.id} changes at each boot`, false},
}

func TestEachMistakeGivesOneError(t *testing.T) {
	for _, m := range mistakes {
		_, err := Parse("t.yaml", []byte(m.text), shapes(t))
		if assert.ErrorContains(t, err, "t.yaml:"+m.want) {
			assert.NotContains(t, err.Error(), "\n")
		}
	}
}

func TestExpand(t *testing.T) {
	unknown := errors.New("unknown")
	lookup := func(name string) (string, error) {
		if name == "a" {
			return "${b}$", nil
		}
		return "", unknown
	}
	got, err := Expand("$x {y} $$ ${a}${a} $${b}", lookup)
	require.NoError(t, err)
	assert.Equal(t, "$x {y} $$ ${b}$${b}$ ${b}", got)
	_, err = Expand("${b}", lookup)
	require.ErrorIs(t, err, unknown)
	_, err = Expand("${a", lookup)
	require.ErrorContains(t, err, "never closed")
}

func TestSchema(t *testing.T) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(Schema()))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("target.json", document))
	schema, err := compiler.Compile("target.json")
	require.NoError(t, err)
	validate := func(text string) error {
		var value any
		require.NoError(t, yaml.Unmarshal([]byte(text), &value))
		return schema.Validate(value)
	}
	require.NoError(t, validate(referenceFile))
	for _, m := range mistakes {
		assert.Equal(t, m.bySchema, validate(m.text) != nil, m.want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(referenceFile)
	for _, m := range mistakes {
		f.Add(m.text)
	}
	all := shapes(f)
	f.Fuzz(func(t *testing.T, text string) {
		got, err := Parse("t.yaml", []byte(text), all)
		if err == nil {
			require.NotEmpty(t, got.Roles)
			return
		}
		for line := range strings.SplitSeq(err.Error(), "\n") {
			require.Regexp(t, `^t.yaml:[1-9]\d*:[1-9]\d*: \PC+; \PC+$`, line)
		}
	})
}

func TestOnlyTheReferencesProgramsGetItsTimings(t *testing.T) {
	all := shapes(t)
	all[0].Timings = map[string]time.Duration{"quiet": time.Minute, "converge": time.Hour}
	timings := func(text string) map[string]time.Duration {
		got, err := Parse("t.yaml", []byte(text), all)
		require.NoError(t, err)
		return got.Timings
	}
	assert.Equal(t, all[0].Reference.Timings, timings(head+"known: {fresh/stale get: Not yet.}\n"))
	assert.Equal(t, all[0].Timings, timings(head+"roles:\n"+ownServer))
	assert.Equal(t, all[0].Timings, timings(string(Starter(all[0]))))
	assert.Equal(t, map[string]time.Duration{"quiet": 2 * time.Second, "converge": time.Hour}, timings(head+"timings: {quiet: 2s}\nroles:\n"+ownServer))
}
