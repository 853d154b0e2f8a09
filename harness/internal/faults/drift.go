package faults

import (
	"math/rand/v2"

	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/step"
)

// drift is what other users of a cluster do. Not every controller sets out to undo it.
const drift = "drift"

var driftRows = []Row{
	{
		Step: step.DeleteChild{}, Doc: "Deletes an object that a controller owns.",
		Needs: HTTP | APIServer, Effects: step.DeletesObjects,
		Kinds: []Kind{ofChild(func(m step.ChildMatch) scenario.Step { return step.DeleteChild{ChildMatch: m} })},
	},
	{
		Step: step.EditChild{}, Doc: "Changes an object that a controller owns.",
		Needs: HTTP | APIServer, Effects: step.EditsObjects,
		Kinds: []Kind{ofChild(func(m step.ChildMatch) scenario.Step { return step.EditChild{ChildMatch: m} })},
	},
	{
		Step: step.RevokeAccess{}, Doc: "Answers requests for resources with 403 until it is released.",
		Needs: HTTP | APIServer, Effects: step.RefusesRequests | step.RevokesAccess,
		Kinds: []Kind{{
			Optional: true, Group: drift, Weight: 3, On: Link | Request, Needs: InCluster,
			Fits:  func(s Site) bool { return s.On == Link || isBefore(s) && s.Request.Resource != "" },
			Swept: func(s Site) bool { return s.On == Request && s.First && s.writes() },
			Make: func(s Site, _ *rand.Rand) Fault {
				return until(step.RevokeAccess{Name: s.Name, Link: s.Link, Resource: s.Request.Resource}, s.release())
			},
		}},
	},
}

// ofChild aims at the child that a request made, once all the work is done, when no later edit can mend it by chance.
// Between two steps it takes any.
func ofChild(change func(step.ChildMatch) scenario.Step) Kind {
	return Kind{
		Optional: true, Group: drift, Weight: 4, On: Link | Request, Needs: InCluster, Unless: step.StopsAPIServer,
		Fits: func(s Site) bool {
			return s.On == Link || s.When == after && (s.Request.APIVerb == "create" || s.Request.APIVerb == "patch" && s.First)
		},
		Swept: func(s Site) bool { return s.On == Request },
		Make: func(s Site, r *rand.Rand) Fault {
			if s.On == Link || s.Request.Resource == ofWork {
				return once(change(step.ChildMatch{Link: s.Link, Nth: 1 + r.IntN(8)}))
			}
			child := step.ChildMatch{Link: s.Link, Resource: s.Request.Resource, Namespace: s.Namespace, Object: s.Object}
			return Fault{End: []scenario.Step{change(child)}, Late: true}
		},
	}
}
