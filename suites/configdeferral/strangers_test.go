package configdeferral

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/step"
)

// stranger writes a target as a user would, with no timings,
// for an agent that differs from the reference in some flags.
func stranger(t *testing.T, flags string) string {
	path := filepath.Join(t.TempDir(), "stranger.yaml")
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, `version: 1
name: stranger
suite: configdeferral
roles:
  device:
    image: localhost/aftershock/deviceagent
    args: ["--controller=http://${link.device-controller}", "--boot-id=${boot.id}", "--boot-reason=${boot.reason}",
      --poll-interval=40ms, --trial-period=400ms, %s]
    ports: {health: 8080}
    ready: {port: health, path: /readyz}
    disks: [/persist]
    reboot-status: 75
`, flags), 0o600))
	return path
}

func TestAStrangersAgent(t *testing.T) {
	reports := step.RequestMatch{Link: link, Path: "/v1/devices/*/report"}
	rebootUnheard := []harness.Step{
		step.FailRequest{Name: "reports", RequestMatch: reports, Status: 503, Times: 1000},
		UpdateOS{Version: newOS}, AwaitOS{Version: newOS}, AwaitPolls{Count: 40},
		step.Reboot{Node: deviceRole}, AwaitBoot{},
	}
	for name, c := range map[string]struct {
		flags    string
		steps    []harness.Step
		violates []string
	}{
		"may debounce":                    {"--debounce=5s", []harness.Step{DeployApp{Name: "db", Volumes: 1}}, nil},
		"may have a long trial":           {"--trial-period=12s", []harness.Step{UpdateOS{Version: newOS}}, nil},
		"may fall back from a long trial": {"--trial-period=1h", rebootUnheard, nil},
		"may not undo a commit":           {"--defects=rollback-if-unreported", rebootUnheard, []string{"update-completes"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			harness.Run(t, Suite(), harness.Scenario{Target: stranger(t, c.flags), Steps: c.steps, Violates: c.violates})
		})
	}
}
