package scenario_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/step"
)

type deploy struct {
	Name    string          `yaml:"name" names:"app"`
	Volumes int             `yaml:"volumes,omitempty" max:"9"`
	Version string          `yaml:"version,omitempty"`
	After   []string        `yaml:"after,omitempty" refers:"app"`
	Spec    scenario.Object `yaml:"spec,omitempty"`
}

func (deploy) Verb() string { return "deploy" }

var vocabulary = scenario.Vocabulary{
	Suite:      "fleet",
	Steps:      []scenario.Step{deploy{}, step.Partition{}, step.Heal{}, step.HoldDisk{}, step.Release{}, step.Crash{}, step.Sleep{}, step.CompactEtcd{}},
	Names:      map[string][]string{"node": {"device", "controller"}, "link": {"uplink"}},
	Invariants: []string{"deletions-applied", "update-completes"},
	Defects:    []string{"skip-apps"},
	Options:    map[string][]string{"policy": {"wait", "force"}, "label": nil},
}

func parse(text string) (*scenario.Scenario, error) {
	return scenario.Parse("f.yaml", []byte(text), []scenario.Vocabulary{{Suite: "other"}, vocabulary})
}

const tidy = `version: 1
name: lost-delete
suite: fleet
source: https://example.com/issues/1#top
summary: An app's deletion arrives with an update, and is lost.
options:
  policy: wait
reproduces:
  defects: [skip-apps]
  violates: [deletions-applied]
  may-violate: [update-completes]
steps:
  - deploy: {name: db, volumes: 3, version: 16.0.0-k-amd64}
  - deploy: {name: web, version: "1.10", after: [db], spec: {replicas: 2}}
    note: 00:47:15 in the device's log
  - hold-disk: {name: slow, node: device, op: rename, path: "**/config"}
  - crash: {node: device, at: {disk: {nth: 2}, when: after}}
  - release: {name: slow}
  - sleep: {for: 1m}
  - compact-etcd: {}
`

const head = "version: 1\nname: n\nsuite: fleet\n"

func TestParseAndFormat(t *testing.T) {
	s, err := parse(tidy)
	require.NoError(t, err)
	assert.Equal(t, &scenario.Scenario{
		Name: "lost-delete", Suite: "fleet", Source: "https://example.com/issues/1#top",
		Summary:    "An app's deletion arrives with an update, and is lost.",
		Options:    map[string]string{"policy": "wait"},
		Reproduces: &scenario.Reproduces{Defects: []string{"skip-apps"}, Violates: []string{"deletions-applied"}, MayViolate: []string{"update-completes"}},
		Steps: []scenario.Line{
			{Step: deploy{Name: "db", Volumes: 3, Version: "16.0.0-k-amd64"}},
			{Step: deploy{Name: "web", Version: "1.10", After: []string{"db"}, Spec: scenario.Object{"replicas": 2.0}}, Note: "00:47:15 in the device's log"},
			{Step: step.HoldDisk{Name: "slow", Node: "device", DiskMatch: step.DiskMatch{Op: "rename", Path: "**/config"}}},
			{Step: step.Crash{Node: "device", At: &step.Trigger{Disk: &step.DiskMatch{Nth: 2}, When: "after"}}},
			{Step: step.Release{Name: "slow"}},
			{Step: step.Sleep{For: time.Minute}},
			{Step: step.CompactEtcd{}},
		},
	}, s)
	require.NoError(t, scenario.Check(s, vocabulary))
	assert.Equal(t, tidy, string(scenario.Format(s)))
	assert.Equal(t, "{name: slow}", scenario.Args(s.Steps[4].Step))
	assert.JSONEq(t, string(toJSON(t, tidy)), string(scenario.JSON(s)))
	assert.NotContains(t, string(scenario.JSON(s)), "\n")
}

const terse = head + "steps:\n- compact-etcd\n- compact-etcd:\n- compact-etcd:\n  note: no\n- note: 1.10\n  compact-etcd: {}\n"

func TestStepsWithoutArguments(t *testing.T) {
	s, err := parse(terse)
	require.NoError(t, err)
	compact := step.CompactEtcd{}
	assert.Equal(t, []scenario.Line{{Step: compact}, {Step: compact}, {Step: compact, Note: "no"}, {Step: compact, Note: "1.10"}}, s.Steps)
}

func steps(lines ...string) string { return head + "steps:\n- " + strings.Join(lines, "\n- ") + "\n" }

// mistakes are bad fixtures. bySchema is set for those that an editor should catch too.
var mistakes = []struct {
	text, want string
	bySchema   bool
}{
	{head, `1:1: the fixture lacks the key "steps"; add steps: <list>`, true},
	{"version: 1\nname: n\nsuite: flet\nsteps: [x]", `3:8: unknown suite "flet"; did you mean "fleet"?`, true},
	{"version: 2\nname: n\nsuite: fleet\nsteps: []", `1:10: version 2 is newer than this program, which reads version 1; upgrade Aftershock`, true},
	{"version: 1\nname: \"a\\nb\"\nsuite: fleet\nsteps: []", `2:7: the name must be one line of text; write one such as lost-delete`, false},
	{head + "step: []", `4:1: unknown key "step"; did you mean "steps"?`, true},
	{head + "steps: []\noptions: {polcy: wait}", `5:11: unknown option "polcy"; did you mean "policy"?`, true},
	{head + "steps: []\noptions: {policy: never}", `5:19: unknown policy "never"; use one of: force, wait`, true},
	{head + "steps: []\nreproduces: {defects: [skip-app], violates: [update-completes]}", `5:24: unknown defect "skip-app"; did you mean "skip-apps"?`, true},
	{head + "steps: []\nreproduces: {violates: [update]}", `5:25: unknown invariant "update"; did you mean "update-completes"?`, true},
	{head + "steps: []\nreproduces: {violates: []}", `5:24: violates is empty; name an invariant that must fail, or remove reproduces`, true},
	{head + "steps: []\nreproduces: {violates: [update-completes], may-violate: [update-completes]}", `5:58: the invariant "update-completes" is listed twice; remove one`, false},
	{steps("partiton: {link: uplink}"), `5:3: unknown step "partiton"; did you mean "partition"?`, true},
	{steps("heal: {link: uplnk}"), `5:16: unknown link "uplnk"; did you mean "uplink"?`, true},
	{steps("crash: {node: router}"), `5:17: unknown node "router"; use one of: controller, device`, false},
	{steps("crash: {node: device, at: {request: {link: x}}}"), `5:46: unknown link "x"; use one of: uplink`, false},
	{steps("heal"), `5:3: heal lacks the key "link"; add link: <text>`, true},
	{steps("sleep: 5s"), `5:10: sleep must be a mapping, not "5s"; write {for: <duration>}`, true},
	{steps("sleep: {for: 5}"), `5:16: for must be a duration, not "5"; write a number with a unit, such as 500ms, 2s or 1m30s`, true},
	{steps("deploy: {name: db, volumes: 10}"), `5:31: volumes is too large at 10; use 9 or less`, true},
	{steps(`deploy: {name: ""}`), `5:18: the app's name is empty; give it one`, false},
	{steps("deploy: {name: db, after: [db]}"), `5:30: unknown app "db"; add a step before this one that makes it`, false},
	{steps("note: alone"), `5:3: this step has no verb; write it as "- VERB: {ARGUMENTS}"`, true},
	{steps("heal:\n  link: uplink"), `6:3: "link" stands beside heal, not under it; indent it further, or put it between the braces`, true},
	{steps("compact-etcd: {}\n  heal: {link: uplink}"), `6:3: this step already has the verb compact-etcd; start a new one with "- heal"`, true},
	{steps("compact-etcd: {}\n  notes: x"), `6:3: unknown key "notes"; did you mean "note"?`, true},
	{steps("partition: {link: uplink, mode: refuse, direction: to-client}"), `5:14: partition: a refusal has no direction; remove direction, or use mode: stall`, false},
	{steps("release: {name: h}"), `5:19: unknown trap "h"; add a step before this one that makes it`, false},
	{steps("hold-disk: {name: h, node: device}", "release: {name: h}", "release: {name: h}"), `7:19: an earlier step ended the trap "h"; remove this step, or make the trap again first`, false},
	{steps("hold-dsik: {name: h, node: device}", "release: {name: h}"), `5:3: unknown step "hold-dsik"; did you mean "hold-disk"?`, true},
	{steps(strings.Split(strings.Repeat("compact-etcd ", scenario.MaxSteps)+"compact-etcd", " ")...), `1005:3: there are more than 1000 steps; split the scenario`, true},
}

func TestEachMistakeGivesOneError(t *testing.T) {
	for _, m := range mistakes {
		_, err := parse(m.text)
		require.EqualError(t, err, "f.yaml:"+m.want)
	}
}

func TestAllMistakesComeAtOnce(t *testing.T) {
	_, err := parse(steps("heal: {link: x}", "nap: {}", "crash: {node: y, now: 1}") + "title: s\n")
	assert.Regexp(t, `^f.yaml:5:16: .*\nf.yaml:6:3: .*\nf.yaml:7:17: .*\nf.yaml:7:20: .*\nf.yaml:8:1: .*$`, err)
}

type impostor struct{}

func (impostor) Verb() string { return "heal" }

func TestCheck(t *testing.T) {
	check := func(steps ...scenario.Step) error {
		return scenario.Check(&scenario.Scenario{Name: "n", Suite: "fleet", Steps: scenario.Lines(steps...)}, vocabulary)
	}
	require.NoError(t, check())
	require.EqualError(t, check(step.Heal{}, step.Sleep{For: -time.Second}, step.Release{Name: "h"}), `step 1: unknown link ""; use one of: uplink
step 2: for is too small at -1s; use 0 or more
step 3: unknown trap "h"; add a step before this one that makes it`)
	require.ErrorContains(t, check(step.Pause{Node: "device"}), `step 1: unknown step "pause"`)
	require.ErrorContains(t, check(step.Crash{Node: "device", At: &step.Trigger{}}), "step 1: at: a trigger needs one thing")
	require.ErrorContains(t, check(nil), "step 1: a step is a struct, not <nil>")
	require.ErrorContains(t, check(&step.Heal{}), "not *step.Heal")
	require.ErrorContains(t, check(impostor{}), "the suite's heal is a step.Heal")
	require.ErrorContains(t, scenario.Check(&scenario.Scenario{Suite: "fleet"}, vocabulary), "the name must be one line")
}

func TestRefers(t *testing.T) {
	crash := step.Crash{Node: "device", At: &step.Trigger{Name: "t", Request: &step.RequestMatch{Link: "uplink", From: "controller"}}}
	assert.Equal(t, []string{"device", "controller"}, scenario.Refers(crash, "node"))
	assert.Equal(t, []string{"uplink"}, scenario.Refers(crash, "link"))
	assert.Empty(t, scenario.Refers(crash, "trap"))
	assert.Equal(t, []string{"t"}, scenario.Refers(step.Release{Name: "t"}, "trap"))
}

func toJSON(t *testing.T, text string) []byte {
	var value any
	require.NoError(t, yaml.Unmarshal([]byte(text), &value))
	converted, err := json.Marshal(value)
	require.NoError(t, err)
	return converted
}

func TestSchema(t *testing.T) {
	load := func(data []byte) any {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		require.NoError(t, err)
		return value
	}
	other := scenario.Vocabulary{Suite: "other", Steps: []scenario.Step{step.Heal{}}, Names: map[string][]string{"link": {"uplnk"}}}
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("fixture.json", load(scenario.Schema([]scenario.Vocabulary{other, vocabulary}))))
	schema, err := compiler.Compile("fixture.json")
	require.NoError(t, err)
	for _, good := range []string{tidy, terse, "version: 1\nname: n\nsuite: other\nsteps: [heal: {link: uplnk}]"} {
		require.NoError(t, schema.Validate(load(toJSON(t, good))))
	}
	for _, m := range mistakes {
		assert.Equal(t, m.bySchema, schema.Validate(load(toJSON(t, m.text))) != nil, m.want)
	}

	err = schema.Validate(load(toJSON(t, steps("partiton: {link: uplink}"))))
	assert.Regexp(t, `(?s)'partiton'.*must be one of .*'partition'`, err)
	assert.NotContains(t, err.Error(), "anyOf")
}

func FuzzParse(f *testing.F) {
	f.Add(tidy)
	f.Add(terse)
	f.Add(steps("deploy: &d {name: a}", "deploy: {<<: *d, version: !!str 1}\n  note: |\n    x"))
	for _, m := range mistakes[:len(mistakes)-1] {
		f.Add(m.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := parse(text)
		if err != nil {
			for line := range strings.SplitSeq(err.Error(), "\n") {
				require.Regexp(t, `^f.yaml:[1-9]\d*:[1-9]\d*: \PC+; \PC+$`, line)
			}
			return
		}
		require.NoError(t, scenario.Check(s, vocabulary))
		again, err := parse(string(scenario.Format(s)))
		require.NoError(t, err)
		require.Equal(t, s, again)
	})
}
