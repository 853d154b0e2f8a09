package main

import (
	"os"
	"path/filepath"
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
	require.NoError(t, os.WriteFile(target, aftershock(t, "init", "--suite", "operator", "--from", inCheckout(t, "examples/operator/install.yaml"), "-"), 0o644))
	out := aftershock(t, "run", inCheckout(t, "examples/workloads/operator.yaml"), "--target", target, "--cluster", "lite")
	assert.Regexp(t, `^held +operator/databases `, string(out))
}
