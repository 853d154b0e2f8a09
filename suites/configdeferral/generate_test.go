package configdeferral

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/step"
)

func TestGeneratedWaitsCanBeMet(t *testing.T) {
	for seed, steps := range harness.Draw(t, Suite(), 300) {
		cutOff := false
		for _, s := range steps {
			switch s.(type) {
			case step.Partition:
				cutOff = true
			case step.Heal:
				cutOff = false
			case AwaitPolls, AwaitApp, Settle:
				require.False(t, cutOff, "seed %d waits for a poll that cannot come", seed)
			}
		}
	}
}

func TestDamageIsNoReadyMadeIncident(t *testing.T) {
	removals, restarts, globs := 0, 0, map[string]int{}
	for _, steps := range harness.Draw(t, Suite(), 1500) {
		for i, s := range steps[:len(steps)-1] {
			if removal, ok := s.(step.RemoveFiles); ok {
				removals++
				globs[removal.Path]++
				if slices.Contains([]string{"crash", "reboot", "power-cut"}, steps[i+1].Verb()) {
					restarts++
				}
			}
		}
	}
	assert.Positive(t, restarts, "some damage is met at a start")
	assert.Less(t, restarts, removals*3/4, "and much of it while the agent runs")
	for glob, count := range globs {
		if strings.Contains(glob, "[") {
			assert.Less(t, count, removals/20, "%s is favoured", glob)
		}
	}
}

func TestOnlyARestoreTouchesTheControllersDisk(t *testing.T) {
	snapshots := 0
	for _, steps := range harness.Draw(t, Suite(), 300) {
		for _, s := range steps {
			switch s := s.(type) {
			case step.SnapshotDisk:
				snapshots++
				require.Equal(t, controllerRole, s.Node)
			case step.RemoveFiles:
				require.Equal(t, deviceRole, s.Node)
			case step.FailDisk:
				require.Equal(t, deviceRole, s.Node)
			}
		}
	}
	assert.Positive(t, snapshots)
}
