package configdeferral

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/history"
)

// dbID is what images/evecontroller calls the volume db.1.
const dbID = "59ed7dd5-3638-561d-96f3-bee6fca55a81"

func TestAVolumeIsKnownByItsEntry(t *testing.T) {
	o, _, read := newReplay(t)
	o.layout = "{uuid}#0.raw"
	read("e", journalRecord{Seq: 1, Config: &config{Generation: 1, Volumes: []string{"db.1"}}},
		journalRecord{Seq: 2, Config: &config{Generation: 2}})
	assert.Equal(t, map[string]string{"db.1": "deleted", "stray": "unknown"},
		byName(map[string]string{dbID + "#0.raw": "deleted", "stray": "unknown"}, o.volumes))
}

func TestAnEntryMustTellVolumesApart(t *testing.T) {
	for _, bad := range []layout{"disk", "{id}", "{name}{id}", "{name}/data", ".{name}"} {
		require.ErrorContains(t, bad.check(), "{name} or {uuid}", bad)
	}
	assert.NoError(t, layout("vol-{name}.img").check())
}

func TestDamageIsFoundAtAVolumesEntry(t *testing.T) {
	damage := history.Span{Verb: "remove-files", Node: deviceRole, Paths: []string{"v/db.img"}}
	assert.True(t, (&timeline{terms: terms{VolumesDir: "v", VolumeEntry: "{name}.img"}}).damagesVolume("db")(damage))
	assert.False(t, (&timeline{terms: terms{VolumesDir: "v"}}).damagesVolume("db")(damage))
}

func TestTheBackupFileStandsInForAReportOfIt(t *testing.T) {
	o, _, read := newReplay(t)
	read("e", journalRecord{Seq: 1, Config: &config{Generation: 1, Hash: "9f2c"}},
		journalRecord{Seq: 2, Config: &config{Generation: 2, Hash: "41aa"}})
	o.noteBackup([]byte("damaged"))
	assert.Zero(t, o.report.Backup)
	o.noteBackup([]byte("\x12\x049f2c"))
	read("e", journalRecord{Seq: 3, Report: &report{Volumes: []string{"db.1"}}})
	assert.Equal(t, report{Backup: 1, Volumes: []string{"db.1"}}, o.report)
}

func TestNoWaitDependsOnWhatIsNotChecked(t *testing.T) {
	stuck := view{
		whole: true, unchanged: calmPolls, desired: config{BaseOS: newOS}, sight: sight{Ready: true, OS: oldOS},
		report: report{Volumes: []string{"gone"}, OS: osStatus{oldOS, update{Version: newOS, State: "waiting"}}},
	}
	for ignores, want := range map[ignored]ending{
		{}: "", {updates: true}: "", {status: true}: "", {updates: true, status: true}: quiet,
	} {
		stuck.ignores = ignores
		assert.Equal(t, want, bounds{quietPolls: 9, maxPolls: 9, silence: 1, trial: 1}.ending(stuck, 0), ignores)
	}
}
