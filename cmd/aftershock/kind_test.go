package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The suites' own tests verify every fixture on lite. This one goes by the command
// line and kind, from a directory that holds no checkout.
func TestFoundingIncidentsOnKind(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs Docker")
	}
	const usersOwn = "# the user's own\n"
	kubeconfig := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(kubeconfig, []byte(usersOwn), 0o600))
	t.Setenv("KUBECONFIG", kubeconfig)

	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "aftershock", "verify", "--json",
		"watch-event-lost-in-relist", "app-delete-lost-behind-os-update", "second-consumer-shares-key")
	cmd.Dir, cmd.Stderr = t.TempDir(), &stderr
	out, exit := cmd.Output()

	verdicts := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		var run struct{ Fixture, Suite, Verdict, Cause string }
		require.NoError(t, json.Unmarshal([]byte(line), &run))
		assert.Empty(t, run.Cause, run.Fixture)
		verdicts[run.Verdict] = append(verdicts[run.Verdict], run.Suite)
	}
	require.NoError(t, exit, "%v\n%s", verdicts, &stderr)
	all := []string{"cache", "configdeferral", "consumers"}
	assert.ElementsMatch(t, all, verdicts["violated"])
	assert.ElementsMatch(t, all, verdicts["held"])

	after, err := os.ReadFile(kubeconfig)
	require.NoError(t, err)
	assert.Equal(t, usersOwn, string(after))
}
