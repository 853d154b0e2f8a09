package faults

import (
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/step"
)

var requestRows = []Row{
	{
		Step: step.HoldRequest{}, Doc: "Holds a request, or its reply, until it is released.",
		Needs: HTTP, Effects: step.HoldsRequests,
		Kinds: []Kind{{Weight: 9, On: Request, Make: func(s Site, _ *rand.Rand) Fault {
			return until(step.HoldRequest{Name: s.Name, RequestMatch: s.Request, When: s.When}, s.release())
		}}},
	},
	{
		Step: step.FailRequest{}, Doc: "Answers a request with an error, and does not pass it on.",
		Needs: HTTP, Effects: step.RefusesRequests,
		Kinds: []Kind{{
			Name: "fail-read", Doc: "Answers a read with 429, 500, 503 or the 504 of a timeout.",
			Weight: 4, On: Request, Swept: first, Make: refuse(serverErrors...),
			Fits: func(s Site) bool { return isBefore(s) && s.reads() },
		}, {
			Name: "fail-write", Doc: "Answers a write with one of those, and does not pass it on.",
			Weight: 3, On: Request, Swept: first, Make: refuse(serverErrors...),
			Fits: func(s Site) bool { return isBefore(s) && s.writes() },
		}, {
			Name: "not-found", Doc: "Answers a request with 404, as a gateway that has lost its route does.",
			Optional: true, Weight: 1, On: Request, Fits: isBefore, Make: refuse(http.StatusNotFound),
		}},
	},
	{
		Step: step.DropReply{}, Doc: "Lets a request take effect and loses its reply.",
		Needs: HTTP, Effects: step.LosesReplies,
		Kinds: []Kind{{
			Weight: 4, On: Request, Fits: func(s Site) bool { return s.When == after }, Swept: Site.writes,
			Make: func(s Site, _ *rand.Rand) Fault {
				return once(step.DropReply{Name: s.Name, RequestMatch: s.Request})
			},
		}},
	},
	{
		Step: step.Conflict{}, Doc: "Lets another client write an object just before an update of it, which then gets a 409.",
		Needs: HTTP | APIServer, Effects: step.RefusesRequests,
		Kinds: []Kind{{
			Weight: 3, On: Request, Swept: first,
			Fits: func(s Site) bool { return isBefore(s) && s.Request.APIVerb == "update" },
			Make: func(s Site, _ *rand.Rand) Fault {
				return once(step.Conflict{Name: s.Name, RequestMatch: s.Request})
			},
		}},
	},
	{
		Step: step.HoldEvent{}, Doc: "Holds a watch event, and those behind it, until it is released.",
		Needs: HTTP, Effects: step.HoldsEvents,
		Kinds: []Kind{{
			Weight: 3, On: Event, Swept: first, Make: lag,
		}, {
			Name: "miss-events", Doc: "Holds a watch back and then ends it, so its client sees only the last state.",
			Weight: 6, On: Event, Swept: always,
			Make: func(s Site, _ *rand.Rand) Fault {
				end := step.EndWatch{Link: s.Link, From: s.From, Resource: s.Event.Resource}
				return until(holdEvent(s), end, s.release())
			},
		}},
	},
	{
		Step: step.EndWatch{}, Doc: "Ends open watches with 410 Gone. Events that are held on them are lost.",
		Needs: HTTP, Effects: step.EndsWatches,
		Kinds: []Kind{{
			Weight: 4, On: Link, Needs: APIServer, Unless: step.StopsAPIServer,
			Make: func(s Site, _ *rand.Rand) Fault { return once(step.EndWatch{Link: s.Link, From: s.From}) },
		}},
	},
}

var serverErrors = []int{
	http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
}

func holdEvent(s Site) step.HoldEvent { return step.HoldEvent{Name: s.Name, EventMatch: s.Event} }

// lag keeps one resource's events behind those of the others, during some more work or for a while.
func lag(s Site, r *rand.Rand) Fault {
	if r.IntN(3) > 0 {
		return until(holdEvent(s), s.release())
	}
	return once(step.HoldEvent{Name: s.Name, EventMatch: s.Event, For: pick(r, 200*time.Millisecond, time.Second)})
}

func refuse(statuses ...int) func(Site, *rand.Rand) Fault {
	return func(s Site, r *rand.Rand) Fault {
		return failure(s, r, func(times int) scenario.Step {
			fail := step.FailRequest{Name: s.Name, RequestMatch: s.Request, Status: pick(r, statuses...), Times: times}
			if fail.Status == http.StatusTooManyRequests {
				fail.RetryAfter = pick(r, 0, time.Second)
			}
			return fail
		})
	}
}

// failure happens once or, less often, to the next tries too.
func failure(s Site, r *rand.Rand, fail func(times int) scenario.Step) Fault {
	if r.IntN(4) > 0 {
		return once(fail(0))
	}
	return until(fail(2+r.IntN(3)), s.release())
}
