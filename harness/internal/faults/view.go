package faults

import (
	"math/rand/v2"
	"time"

	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/step"
)

var viewRows = []Row{{
	Step:  step.FreezeView{},
	Doc:   "Answers the reads that accept an old version from this moment, and holds their watches there.",
	Needs: HTTP | APIServer, Effects: step.ServesPast | step.HoldsEvents,
	Kinds: []Kind{{
		Optional: true, Weight: 4, On: Link, Unless: step.StopsAPIServer | step.ServesPast, Make: staleView,
	}, {
		Name: "time-travel", Doc: "Freezes the view at an event, and restarts the node onto it after the workload.",
		Weight: 3, On: Event, Needs: StaleReads, Swept: first, Make: timeTravel,
	}},
}}

// staleView mostly ends in a restart, which makes a program read everything anew. The view then lasts until the healing.
func staleView(s Site, r *rand.Rand) Fault {
	freeze := step.FreezeView{Name: s.Name, Link: s.Link}
	if r.IntN(2) == 0 {
		freeze.AfterEvent = &step.ViewEvent{Type: pick(r, "MODIFIED", "MODIFIED", "ADDED", "DELETED")}
	}
	if r.IntN(4) == 0 {
		return until(freeze, s.release())
	}
	return until(freeze, step.Crash{Node: s.Role})
}

// timeToAct is how long a program is left in the past. One lists as it starts work, and acts at once on what it got.
const timeToAct = 2 * time.Second

// timeTravel at times leaves the other resources fresh, as each has a watch cache of its own.
func timeTravel(s Site, r *rand.Rand) Fault {
	e := s.Event
	at := &step.ViewEvent{Type: e.Type, Resource: e.Resource, Namespace: e.Namespace, Object: e.Object, Nth: e.Nth}
	return Fault{
		Begin: step.FreezeView{
			Name: s.Name, Link: s.Link, Resource: pick(r, "", "", "", e.Resource), AfterEvent: at, For: timeToAct,
		},
		End:  []scenario.Step{step.Crash{Node: s.Role}, step.AwaitHit{Name: s.Name}},
		Late: true,
	}
}
