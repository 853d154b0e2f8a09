package faults

import (
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/internal/linkapi"
)

// RequestRule returns the link's rule for a match. A sweep counts requests by it too, and so as the link does.
func RequestRule(m step.RequestMatch, action linkapi.Action) linkapi.Rule {
	return linkapi.Rule{Action: action, Nth: m.Nth, Match: linkapi.Match{
		Verb: linkapi.Verb(m.APIVerb), Resource: m.Resource, Subresource: m.Subresource,
		Namespace: m.Namespace, Name: m.Object, Method: m.Method, Path: m.Path, UserAgent: m.UserAgent,
	}}
}

// RequestHold returns the rule that holds a request before or after its effect.
func RequestHold(m step.RequestMatch, when string) linkapi.Rule {
	if when == after {
		return RequestRule(m, linkapi.HoldReply)
	}
	return RequestRule(m, linkapi.HoldRequest)
}
