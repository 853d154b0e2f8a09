package target

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheStarterRunsWhatTheReferenceRuns(t *testing.T) {
	all := shapes(t)
	agent := all[0].Reference.Roles["agent"]
	agent.Files = append(agent.Files, File{Path: "/etc/conf", Content: "a: b\n\n  # 100%d\n${ca}\n"})
	agent.Args = append(agent.Args, "", "true", "a: b", "# c", "[d]")
	all[0].Reference.Roles["agent"] = agent

	text := Starter(all[0])
	want := *all[0].Reference
	want.Name, want.Defects, want.Known = "my-edge", nil, nil
	assert.Equal(t, &want, mustParse(t, string(text)))
}

func TestTheStartersExamplesAreValid(t *testing.T) {
	shape := Shape{Suite: "bare", Cluster: true, Invariants: []string{"fresh"}, Roles: []RoleShape{{Name: "node", Replicated: true}}}
	shape.Reference = &Target{Version: Version, Suite: "bare", Roles: map[string]Role{"node": {Image: "mine"}}}
	text := Starter(shape)

	uncommented := regexp.MustCompile(`(?m)^( *)# ( *[a-z]+:)`).ReplaceAll(text, []byte("$1$2"))
	got, err := Parse("t.yaml", uncommented, []Shape{shape})
	require.NoError(t, err, "%s", uncommented)
	assert.Equal(t, 2, got.Roles["node"].Replicas)
	assert.Len(t, got.Objects, 1)
	assert.Contains(t, got.Known, "fresh")
}
