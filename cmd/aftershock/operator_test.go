package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func inCheckout(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join(root, name))
	require.NoError(t, err)
	return path
}

// The manifest asks for two replicas, and for a user other than root.
func TestAnOperatorRunsFromItsInstallManifest(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs Docker")
	}
	target := filepath.Join(t.TempDir(), "target.yaml")
	text := aftershock(t, "init", "--suite", "operator", "--from", inCheckout(t, "examples/operator/install.yaml"), "-")
	// Without its timings it has the suite's, as a target that is written by hand does.
	require.NoError(t, os.WriteFile(target, regexp.MustCompile(`(?m)^timings: .*`).ReplaceAll(text, nil), 0o644))
	out := aftershock(t, "run", inCheckout(t, "examples/workloads/operator.yaml"), "--target", target, "--cluster", "lite")
	assert.Regexp(t, `^held +operator/databases `, string(out))
}

// The share is the one that holds the lost reply to the create of the volume.
func TestASweepOfAnOperatorFindsASecondChild(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs Docker")
	}
	cmd := exec.CommandContext(t.Context(), "aftershock", "sweep", inCheckout(t, "examples/workloads/operator.yaml"),
		"--defect", "volume-known-by-status", "--faults", "drop-reply", "--shard", "7/20",
		"--cluster", "lite", "--parallel", "1", "--shrink", "0")
	cmd.Dir = t.TempDir()
	out, _ := cmd.CombinedOutput()
	require.Equal(t, 1, cmd.ProcessState.ExitCode(), "%s", out)
	assert.Contains(t, string(out),
		"VIOLATED  same-end-state/configmaps too many: drop-reply just after the create of configmaps default/*")
	found := regexp.MustCompile(`\n  fixture (.*)`).FindSubmatch(out)
	require.NotNil(t, found, "%s", out)
	assert.Contains(t, string(aftershock(t, "validate", filepath.Join(cmd.Dir, string(found[1])))), "ok  operator/same-end-state-configmaps-too-many")
}
