package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Each password, and the start of its base64.
var passwords = regexp.MustCompile(`in-the-workload|aW4tdGhlLXdvcmts|in-a-patch|aW4tYS1wYXRj|` +
	`in-the-target|aW4tdGhlLXRhcmdl|in-a-variable|aW4tYS12YXJpYWJs|applied-before|YXBwbGllZC1iZWZv|73519264`)

func TestARunShowsNoSecret(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs Docker")
	}
	t.Setenv("PASSWORD", "in-a-variable")
	t.Setenv("ENCODED", "aW4tYS12YXJpYWJsZQ==")
	for _, c := range []struct {
		name, target string
		code         int
		says         string
	}{
		// The copies are compared with those of the baselines, so the verdict must not rest on what is saved.
		{"held", "target.yaml", 0, `(?m)^held +operator/held `},
		{"refused", "target.yaml", 3, `the apply of Secret login`},
		{"held", "talkative-target.yaml", 3, `not defined: -\[redacted \d+\]-\$\{env.PASSWORD\}`},
	} {
		dir, in := t.TempDir(), inCheckout(t, "cmd/aftershock/testdata/secrets")
		for _, args := range [][]string{
			{"run", filepath.Join(in, c.name+".yaml"), "--target", filepath.Join(in, c.target), "--cluster", "lite"},
			{"report", "runs"},
		} {
			args = append(args, "--json", "--junit", "junit.xml", "--markdown", "summary.md")
			cmd := exec.CommandContext(t.Context(), "aftershock", args...)
			cmd.Dir = dir
			out, _ := cmd.CombinedOutput()
			require.Equal(t, c.code, cmd.ProcessState.ExitCode(), "%s", out)
			assert.Regexp(t, c.says, string(out))
			assert.Empty(t, passwords.FindAllString(string(out), 1), "%s", out)
			assertOnlyPrivateFilesHoldPasswords(t, dir)
		}
	}
}

func assertOnlyPrivateFilesHoldPasswords(t *testing.T, dir string) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		info, err := entry.Info()
		require.NoError(t, err)
		if entry.Name() == "scenario.yaml" && info.Mode().Perm() == 0o600 {
			assert.NotRegexp(t, "in-a-variable|aW4tYS12YXJpYWJs", string(text))
		} else {
			assert.Empty(t, passwords.FindAllString(string(text), 1), path)
		}
		return nil
	}))
}
