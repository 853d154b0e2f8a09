package main

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/images/internal/deviceapi"
)

func failed(version string, reason deviceapi.Reason) *deviceapi.Update {
	return &deviceapi.Update{Version: version, State: deviceapi.UpdateFailed, Reason: reason}
}

func (r *rig) enterTrial() {
	r.want(nextOS, "db")
	r.passes(2)
	require.Equal(r.t, nextOS, r.booted())
}

func TestAnUpdateIsCommittedAfterItsTrial(t *testing.T) {
	r := newRig(t)
	r.enterTrial()
	assert.Equal(t, deviceapi.UpdateTrial, r.report.OS.Update.State)
	r.restart("")
	require.Equal(t, nextOS, r.booted(), "a restart of the agent is no reboot")

	r.settle()
	r.reboot("watchdog")
	r.passes(1)
	assert.Equal(t, deviceapi.OS{
		Version: nextOS,
		Slots:   [2]deviceapi.Slot{{State: deviceapi.SlotUnused, Version: factoryOS}, {State: deviceapi.SlotActive, Version: nextOS}},
		Update:  &deviceapi.Update{Version: nextOS, State: deviceapi.UpdateCommitted},
	}, r.report.OS)
	assert.Equal(t, []string{"db"}, r.apps())
}

func TestARebootDuringTheTrialFallsBack(t *testing.T) {
	withAndWithout(t, "commit-before-trial", func(t *testing.T, r *rig, correct bool) {
		r.enterTrial()
		r.reboot("power-cut")
		r.settle()
		assert.Equal(t, factoryOS, r.booted())
		assert.Equal(t, correct, r.report.OS.Version == factoryOS)
		if correct {
			assert.Equal(t, failed(nextOS, deviceapi.TrialInterrupted), r.report.OS.Update)
		}
	})
}

func TestACommitStandsThoughItsReportFails(t *testing.T) {
	withAndWithout(t, "rollback-if-unreported", func(t *testing.T, r *rig, correct bool) {
		r.deaf = true
		r.enterTrial()
		r.settle()
		r.reboot("reboot")
		r.deaf = false
		r.settle()
		assert.Equal(t, correct, r.booted() == nextOS)
		if !correct {
			assert.Equal(t, failed(nextOS, deviceapi.TrialInterrupted), r.report.OS.Update)
		}
	})
}

func TestLostContactFallsBackToTheBackup(t *testing.T) {
	r := newRig(t)
	r.want("", "web")
	r.settle()
	r.enterTrial()
	r.offline = true
	r.settle()
	assert.Equal(t, factoryOS, r.booted())
	assert.Equal(t, []string{"web"}, r.apps())

	r.offline = false
	r.settle()
	assert.Equal(t, failed(nextOS, deviceapi.ContactLost), r.report.OS.Update)
	assert.Equal(t, "fallback", r.report.BootReason)

	r.want("")
	r.passes(1)
	r.enterTrial()
}

func TestASlotThatCannotBeWrittenIsTriedAgain(t *testing.T) {
	r := newRig(t)
	unblock := r.block("os/slots.json")
	r.want(nextOS, "db")
	r.settle()
	assert.Equal(t, failed(nextOS, deviceapi.WriteFailed), r.report.OS.Update)
	assert.Equal(t, []string{"db"}, r.apps())
	assert.Equal(t, 1, r.boots)

	unblock()
	r.settle()
	assert.Equal(t, nextOS, r.booted())
}

func TestTheGateOpensWhenTheLastVolumeGoes(t *testing.T) {
	withAndWithout(t, "gate-not-retried", func(t *testing.T, r *rig, correct bool) {
		r.want("", "db")
		r.passes(1)
		r.want(otherOS, "db")
		r.settle()
		assert.Equal(t, failed(otherOS, deviceapi.VolumesExist), r.report.OS.Update)

		r.want(otherOS)
		r.settle()
		assert.Equal(t, correct, r.booted() == otherOS)
	})
}

func TestDeferralPolicies(t *testing.T) {
	for _, tc := range []struct {
		arg                     string
		deletes, adds, reported bool
	}{
		{"--deferral-policy=" + defaultPolicy, true, true, false},
		{"--deferral-policy=apply-deletions", true, false, true},
		{"--deferral-policy=retry-next-poll", true, true, false},
		{"--deferral-policy=stop-on-error", true, true, false},
		{"--deferral-policy=defer-together", false, false, true},
		{"--deferral-policy=forget-hash", false, false, true},
		{"--defects=skip-apps-on-os-update", false, false, false},
	} {
		behindUpdate := func(t *testing.T, apps ...string) *rig {
			r := newRig(t, tc.arg)
			r.want("", "db")
			r.passes(1)
			r.want(otherOS, apps...)
			r.settle()
			return r
		}
		t.Run(tc.arg+"/deletion", func(t *testing.T) {
			r := behindUpdate(t)
			assert.Equal(t, tc.deletes, len(r.apps()) == 0)
			assert.Equal(t, tc.deletes, r.data("db") == "")
			assert.Equal(t, tc.deletes, r.booted() == otherOS)

			r.want(otherOS)
			r.settle()
			assert.Equal(t, otherOS, r.booted(), "any later edit ends a deferral")
		})
		t.Run(tc.arg+"/addition", func(t *testing.T) {
			r := behindUpdate(t, "db", "web")
			assert.Equal(t, tc.adds, slices.Contains(r.apps(), "web"))
			assert.Equal(t, tc.reported, len(r.report.Deferred) > 0)
			assert.Equal(t, tc.arg == "--deferral-policy=defer-together", r.data("web") == "")

			before, want := r.configs, 0
			if tc.arg == "--deferral-policy=forget-hash" {
				want = 5
			}
			r.passes(5)
			assert.Equal(t, want, r.configs-before, "only forget-hash is sent the config again, and at every poll")
		})
	}
}
