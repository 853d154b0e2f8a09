package worldtest

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/step"
)

func TestClocksMoveAndOutlastFaults(t *testing.T) {
	since := fmt.Sprintf("/since?unix=%d", time.Now().Unix())
	run(t,
		step.SetClock{Node: "back", By: -48 * time.Hour},
		back(since, "[-48h]"), front(since, "[0h]"),
		back("/write?name=a&text=a&sync", "ok"), back("/age?name=a", "[0h]"),
		step.Crash{Node: "back"}, backIsReady, back(since, "[-48h]"),

		// The skip comes while the back is paused in a held write, and ends the front's long wait for it.
		step.HoldDisk{Name: "open", Node: "back", DiskMatch: step.DiskMatch{Op: "create"}},
		send(front("/peer?to=/write&name=b&wait=2h", "unreachable")),
		step.AwaitHit{Name: "open"}, step.Pause{Node: "back"},
		step.SkipTime{By: 3 * time.Hour}, join{},
		step.Release{Name: "open"}, step.Resume{Node: "back"},
		back(since, "[-45h]"), front(since, "[3h]"),

		step.PowerCut{Node: "back"}, backIsReady, back(since, "[-45h]"), back("/age?name=a", "[3h]"),
		step.SetClock{Node: "back"}, back(since, "[3h]"),
		step.Reboot{Node: "back"}, backIsReady, back(since, "[3h]"),
	)
}

func TestAProgramThatBypassesItsClockIsNotJudged(t *testing.T) {
	t.Parallel()
	const ask, move = `call: {node: back, path: /ask-the-kernel}`, `set-clock: {node: back, by: 1h}`
	const wrong = `call: {node: back, path: /user, want: nobody}`
	reason := "set-clock cannot move the clock of back: notes asks the kernel itself for the time"
	if runtime.GOARCH != "amd64" {
		reason = "only on amd64"
	}
	for _, steps := range []string{ask + ", " + move, move + ", " + ask} {
		result := newCommand(t, steps+", "+wrong).finish(judge.ExitInconclusive)
		assert.Equal(t, judge.Skipped, result.Verdict)
		assert.Contains(t, result.Cause, reason)
	}
}
