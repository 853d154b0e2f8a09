package faults

import (
	"math/rand/v2"
	"time"

	"github.com/aftershock/aftershock/harness/step"
)

const day = 24 * time.Hour

var clockRows = []Row{
	{
		Step:    step.SetClock{},
		Doc:     "Steps a node's wall clock, either way, until it is put right. Its timers do not notice.",
		Effects: step.SkewsClock,
		Kinds: []Kind{{
			Weight: 1, On: Node, Unless: step.SkewsClock, Optional: true, Group: "clock",
			Make: func(s Site, r *rand.Rand) Fault {
				by := pick(r, time.Minute, time.Hour, 8*day)
				by = pick(r, -by, by)
				// It is ended by role, since an alias may stand for another node by then.
				return until(step.SetClock{Node: s.Node, By: by}, step.SetClock{Node: s.Role})
			},
		}},
	},
	{
		Step: step.SkipTime{},
		Doc:  "Moves the clocks of all nodes, and the API server's, forwards together, so that timers fire.",
		// To a program it is as if it had been paused for that long.
		Effects: step.SkipsTime | step.Freezes,
		Kinds: []Kind{{
			Weight: 1, On: Node, Optional: true, Group: "clock",
			Make: func(_ Site, r *rand.Rand) Fault {
				return once(step.SkipTime{By: pick(r, time.Minute, 11*time.Minute, 11*time.Hour, 8*day)})
			},
		}},
	},
}
