package main

import (
	"io"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAppsFollowTheConfig(t *testing.T) {
	r := newRig(t)
	r.want("", "db", "web")
	r.passes(1)
	assert.Equal(t, r.config.Apps, r.report.Apps)
	data := r.data("db")
	require.NotEmpty(t, data)

	r.want("", "db")
	r.config.Apps[0].Version = "2"
	r.passes(1)
	assert.Equal(t, r.config.Apps, r.report.Apps)
	assert.Equal(t, data, r.data("db"))
	assert.NoDirExists(t, r.path("volumes/web"))

	r.agent.apps.processes["db"].terminate()
	<-r.agent.apps.processes["db"].exited
	r.passes(1)
	assert.Equal(t, []string{"db"}, r.apps(), "an app that died is started again")
}

func TestReportsGoOutOnlyWhenTheControllerLacksThem(t *testing.T) {
	r := newRig(t)
	r.settle()
	sent := r.reports
	r.settle()
	assert.Equal(t, sent, r.reports)
	r.digest = "an older report that arrived late"
	r.settle()
	assert.Equal(t, sent+1, r.reports)
}

func TestAnInvalidConfigIsReportedAndNotApplied(t *testing.T) {
	r := newRig(t)
	r.want("", "db")
	r.passes(1)
	r.want("", "a/b")
	r.passes(1)
	assert.Equal(t, []string{"db"}, r.apps())
	require.Len(t, r.report.Errors, 1)
	assert.Equal(t, "config", r.report.Errors[0].Item)
}

func TestAConfigThatCouldNotBeSavedComesAgain(t *testing.T) {
	withAndWithout(t, "hash-stored-before-apply", func(t *testing.T, r *rig, correct bool) {
		unblock := r.block("checkpoints/primary.json")
		r.want("", "db")
		r.passes(2)
		assert.Empty(t, r.apps())
		unblock()
		r.settle()
		assert.Equal(t, correct, slices.Contains(r.apps(), "db"))
	})
}

// diverge leaves db in the backup, db and web in the primary, and the device cut off.
func (r *rig) diverge() {
	r.want("", "db")
	r.settle()
	r.want("", "db", "web")
	r.passes(1)
	r.offline = true
}

func TestTheBootReasonChoosesTheCheckpoint(t *testing.T) {
	r := newRig(t)
	r.diverge()
	for _, boot := range []struct {
		reason string
		apps   []string
	}{{"power-cut", []string{"db", "web"}}, {"watchdog", []string{"db"}}} {
		r.reboot(boot.reason)
		r.passes(1)
		assert.Equal(t, boot.apps, r.apps(), boot.reason)
	}

	r.offline = false
	r.passes(1)
	r.offline = true
	r.restart("watchdog")
	r.passes(1)
	assert.Equal(t, []string{"db", "web"}, r.apps(), "the controller has confirmed the primary in this boot")

	require.NoError(t, os.Truncate(r.path("checkpoints/primary.json"), 9))
	r.reboot("")
	r.passes(1)
	assert.Equal(t, []string{"db"}, r.apps(), "a damaged primary leaves the backup")
}

func TestTheBackupSparesNewerVolumes(t *testing.T) {
	withAndWithout(t, "stale-backup-collects-volumes", func(t *testing.T, r *rig, correct bool) {
		r.diverge()
		data := r.data("web")
		r.reboot("watchdog")
		r.settle()
		assert.Equal(t, correct, r.data("web") == data)
	})
}

func TestNoCheckpointIsNoOrderToDelete(t *testing.T) {
	withAndWithout(t, "lost-state-means-empty", func(t *testing.T, r *rig, correct bool) {
		r.diverge()
		data := r.data("db")
		require.NoError(t, os.RemoveAll(r.path("checkpoints")))
		r.reboot("")
		r.settle()
		assert.Equal(t, correct, r.data("db") == data)
	})
}

func TestAnOldCheckpointIsUsed(t *testing.T) {
	withAndWithout(t, "checkpoint-expires", func(t *testing.T, r *rig, correct bool) {
		r.diverge()
		r.now = r.now.Add(8 * 24 * time.Hour)
		r.reboot("")
		r.passes(1)
		assert.Equal(t, correct, slices.Contains(r.apps(), "db"))
	})
}

func TestUnfinishedVolumesAreClearedAway(t *testing.T) {
	r := newRig(t)
	require.NoError(t, os.MkdirAll(r.path("volumes/"+scratchPrefix+"db"), 0o700))
	r.want("", "db")
	r.passes(1)
	assert.Equal(t, []string{"db"}, r.report.Volumes)
	assert.NoDirExists(t, r.path("volumes/"+scratchPrefix+"db"))
}

func TestBadSettingsAreRefused(t *testing.T) {
	for arg, want := range map[string]string{
		"--defects=typo":         `unknown defect "typo"`,
		"--deferral-policy=typo": `unknown deferral policy "typo"`,
		"--poll-interval=0":      "above zero",
		"--factory-version=15":   "RELEASE-FLAVOUR-ARCH",
		"--boot-id=":             "required",
	} {
		_, err := parseSettings([]string{"--controller=http://127.0.0.1", "--boot-id=1", arg}, io.Discard)
		assert.ErrorContains(t, err, want)
	}
}
