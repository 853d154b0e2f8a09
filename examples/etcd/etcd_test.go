package etcd_test

import (
	"testing"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/step"
)

var progress = awaitWrites{Count: 20}

func TestPartitionsAndPowerCuts(t *testing.T) {
	harness.Run(t, suite, harness.Scenario{Steps: []harness.Step{
		progress,
		step.Partition{Link: "peers", Node: "member-1"},
		progress,
		step.Heal{Link: "peers"},
		step.PowerCut{Node: "member-2", At: &step.Trigger{Name: "mid-write", Disk: &step.DiskMatch{Op: "fsync", Path: "**/*.wal", Nth: 3}}},
		step.AwaitHit{Name: "mid-write"},
		progress,
		step.PowerCut{Node: "member", Keep: "names"},
	}})
}

// The check can fail: with no fsync, a power cut of every member loses acknowledged writes.
func TestNoFsyncIsCaught(t *testing.T) {
	harness.Run(t, suite, harness.Scenario{
		Options: map[string]string{"unsafe-no-fsync": "true"},
		Steps: []harness.Step{
			// An orderly reboot flushes the membership, without which the members never elect a leader again.
			// All are down before any comes back, so what they flush is one state of the cluster.
			step.Reboot{Node: "member"},
			progress,
			step.PowerCut{Node: "member"},
		},
		Violates: []string{"linearizable"},
	})
}
