package main

import (
	"encoding/json"
	"os"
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

	out := aftershock(t, "verify", "--json", "watch-event-lost-in-relist", "app-delete-lost-behind-os-update", "second-consumer-shares-key")

	verdicts := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		var run struct{ Suite, Verdict, Dir string }
		require.NoError(t, json.Unmarshal([]byte(line), &run))
		verdicts[run.Verdict] = append(verdicts[run.Verdict], run.Suite)
	}
	all := []string{"cache", "configdeferral", "consumers"}
	assert.ElementsMatch(t, all, verdicts["violated"])
	assert.ElementsMatch(t, all, verdicts["held"])

	after, err := os.ReadFile(kubeconfig)
	require.NoError(t, err)
	assert.Equal(t, usersOwn, string(after))
}
