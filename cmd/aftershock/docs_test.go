package main

import (
	"flag"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
)

var update = flag.Bool("update", false, "write the generated files again")

const root = "../.."

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(root, name))
	require.NoError(t, err)
	return string(data)
}

func TestGeneratedFilesAreCurrent(t *testing.T) {
	for name, args := range map[string][]string{
		"docs/reference.md":           {"reference"},
		"schemas/fixture.schema.json": {"schema", "fixture"},
		"schemas/target.schema.json":  {"schema", "target"},
	} {
		want := aftershock(t, args...)
		if *update {
			require.NoError(t, os.WriteFile(filepath.Join(root, name), want, 0o644))
		}
		assert.Equal(t, string(want), read(t, name), "%s is out of date: run make docs", name)
	}
}

type fixture struct {
	Name, Suite, Source string
	Reproduces          struct{ Defects, Violates []string }
}

func builtInFixtures(t *testing.T) []fixture {
	t.Helper()
	fixtures := suites()[0].Fixtures
	names, err := fs.Glob(fixtures, "*/*.yaml")
	require.NoError(t, err)
	var all []fixture
	for _, name := range names {
		data, err := fs.ReadFile(fixtures, name)
		require.NoError(t, err)
		var f fixture
		require.NoError(t, yaml.Unmarshal(data, &f))
		require.Equal(t, path.Join(f.Suite, f.Name+".yaml"), name, "a fixture is found by its name")
		all = append(all, f)
	}
	return all
}

func TestEveryDefectHasAFixtureAndEveryInvariantFails(t *testing.T) {
	defects, violated := map[string][]string{}, map[string][]string{}
	for _, f := range builtInFixtures(t) {
		defects[f.Suite] = append(defects[f.Suite], f.Reproduces.Defects...)
		violated[f.Suite] = append(violated[f.Suite], f.Reproduces.Violates...)
	}
	for _, s := range suites() {
		var reference struct{ Defects map[string]string }
		require.NoError(t, yaml.Unmarshal(s.Reference, &reference))
		require.NotEmpty(t, reference.Defects)
		for name := range reference.Defects {
			assert.Contains(t, defects[s.Name], name, "no fixture of %s turns it on", s.Name)
		}
		for _, inv := range s.Invariants {
			assert.Contains(t, violated[s.Name], inv.Name, "no fixture of %s violates it", s.Name)
		}
	}
}

func TestEveryIncidentIsListedWithItsCommand(t *testing.T) {
	page := read(t, "docs/incidents.md")
	for _, f := range builtInFixtures(t) {
		if f.Source == "" {
			continue
		}
		command := strings.Join(append([]string{"aftershock run " + f.Name}, f.Reproduces.Defects...), " --defect ")
		assert.Regexp(t, regexp.QuoteMeta("("+f.Source+")")+".*"+regexp.QuoteMeta("`"+command+"`"), page)
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	commands := regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`).FindAllStringSubmatch(string(aftershock(t, "--help")), -1)
	require.Greater(t, len(commands), 8)
	for _, command := range commands {
		if name := command[1]; name != "help" {
			assert.Regexp(t, `Examples:\n.*aftershock `+name, string(aftershock(t, name, "--help")))
		}
	}
}

func TestEachTutorialsFixtureIsValid(t *testing.T) {
	for page, suite := range map[string]string{"docs/tutorial.md": "configdeferral", "docs/operator-tutorial.md": "operator"} {
		blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(read(t, page), -1)
		require.NotEmpty(t, blocks)
		file := filepath.Join(t.TempDir(), "tutorial.yaml")
		require.NoError(t, os.WriteFile(file, []byte(blocks[0][1]), 0o644))
		assert.Contains(t, string(aftershock(t, "validate", file)), "ok  "+suite+"/")
	}
}
