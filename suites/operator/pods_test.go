package operator

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The chart has four programs, and a webhook for each way of getting a certificate.
func TestAChartRunsWithItsWebhooksMountsAndServices(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs Docker")
	}
	t.Parallel()
	dir := t.TempDir()
	gates, err := filepath.Abs("testdata/gates")
	require.NoError(t, err)
	out, err := commandLine(t, dir, "init", "--suite", "operator", "--from", filepath.Join(gates, "chart"),
		"--namespace", "gates", "--set", "image="+buildStranger(t, "gates"), "target.yaml").CombinedOutput()
	require.NoError(t, err, "%s", out)

	path := filepath.Join(dir, "target.yaml")
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	text = regexp.MustCompile(`(?m)^timings: .*`).ReplaceAll(text, []byte(`
timings: {calm: 300ms, patience: 1500ms, requeue: 0s, deadline: 60s}
invariants:
  all-gates-passed:
    each: configmaps
    where: has(self.metadata.labels) && has(self.metadata.labels.gated)
    always: "['own', 'ordered', 'shipped'].all(gate, gate in self.metadata.labels)"`))
	require.NoError(t, os.WriteFile(path, text, 0o600))

	out, err = commandLine(t, dir, "run", filepath.Join(gates, "workload.yaml"), "--target", path,
		"--cluster", "lite", "--parallel", "1", "--json").CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Regexp(t, `"verdict":"held".*"all-gates-passed":[1-9].*"same-end-state":[1-9]`, string(out))
}
