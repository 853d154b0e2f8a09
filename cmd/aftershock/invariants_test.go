package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	ownInvariants = `version: 1
name: own
suite: operator
invariants:
  ready-has-a-password:
    each: databases
    where: has(self.status) && !has(self.metadata.deletionTimestamp)
    with: [secrets]
    always: secrets.exists(s, s.metadata.name == self.metadata.name + "-password" && s.data.password != "")
`
	laterInvariants = `  backups-are-wanted:
    each: configmaps
    where: self.metadata.name.endsWith("-backup")
    with: [databases]
    once-quiet: databases.exists(d, d.metadata.name + "-backup" == self.metadata.name && has(d.spec.backup))
  passwords-come-with-configs:
    each: secrets
    with: [configmaps]
    always: configmaps.exists(c, c.metadata.name == "orders-config")
`
	dropsTheBackup = `version: 1
name: drops-the-backup
suite: operator
steps:
  - apply: {object: {apiVersion: example.aftershock.test/v1, kind: Database, metadata: {name: orders}, spec: {backup: {enabled: true}}}}
  - await: {kind: Database, name: orders, condition: Ready}
  - patch: {kind: Database, name: orders, merge: {spec: {backup: null}}}
  - await: {kind: Database, name: orders, condition: Ready}
`
)

// The bug needs no fault, so the suite's own invariants cannot see it.
func TestASavedRunIsJudgedByANewInvariant(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs Docker")
	}
	dir := t.TempDir()
	for name, text := range map[string]string{
		"first.yaml": ownInvariants, "later.yaml": ownInvariants + laterInvariants, "workload.yaml": dropsTheBackup,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	exits := func(code int, args ...string) string {
		cmd := exec.CommandContext(t.Context(), "aftershock", args...)
		cmd.Dir = dir
		out, _ := cmd.CombinedOutput()
		require.Equal(t, code, cmd.ProcessState.ExitCode(), "%s", out)
		return string(out)
	}
	out := exits(0, "run", "workload.yaml", "--target", "first.yaml", "--defect", "backup-ends-only-when-off", "--cluster", "lite", "--json")
	assert.Regexp(t, `"ready-has-a-password":[1-9]`, out)

	out = exits(1, "report", "runs", "--target", "later.yaml")
	t.Log(out)
	assert.Contains(t, out, "backups-are-wanted/configmaps: once quiet, configmaps default/orders-backup breaks it")
	assert.Contains(t, out, `"schedule":"daily"`)
	assert.Contains(t, out, "passwords-come-with-configs/secrets: after secrets default/orders-password was written")
	assert.Contains(t, out, `"password":"[redacted]"`)
	assert.Contains(t, exits(1, "report", "runs"), "backups-are-wanted", "the verdict keeps the invariants that gave it")
}
