package linkapi

import (
	"net/http"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/internal/glob"
)

// Changes reports whether a request with this method may change something.
func Changes(method string) bool {
	return slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}, method)
}

// Counts reports whether a request or, if one is given, that event of its watch counts towards the rule's Nth.
func (r Rule) Counts(q Request, event *WatchEvent) bool {
	noEffect := Changes(q.Method) && !Accepted(q.Status)
	if noEffect && (r.Action == HoldReply || r.Action == DropReply) {
		return false
	}
	return r.Match.Selects(q, event)
}

// Selects reports whether m selects the request or, if one is given, that event of its watch.
func (m Match) Selects(r Request, event *WatchEvent) bool {
	if event != nil {
		if !matchesEventType(m.EventType, event.Type) {
			return false
		}
		// A bookmark or an error is about no object, so it goes by what the watch asked for.
		if event.Name != "" {
			r.Namespace, r.Name = event.Namespace, event.Name
		}
	}
	return matchesVerb(m.Verb, r) &&
		matchesResource(m.Resource, r) &&
		(fits(m.Subresource, r.Subresource) || m.Subresource == NoSubresource && r.Subresource == "") &&
		fits(m.Namespace, r.Namespace) &&
		fits(m.Name, r.Name) &&
		fits(strings.ToUpper(m.Method), r.Method) &&
		(m.Path == "" || glob.Match(m.Path, r.Path)) &&
		strings.HasPrefix(r.UserAgent, m.UserAgent)
}

func fits(want, got string) bool { return want == "" || want == got }

func matchesResource(want string, r Request) bool {
	if others, negated := strings.CutPrefix(want, "!"); negated {
		return r.Resource != "" && !slices.ContainsFunc(strings.Split(others, ","), func(one string) bool { return matchesResource(one, r) })
	}
	return fits(want, r.Resource) || want == r.Resource+"."+r.Group || want == AnyResource && r.Resource != ""
}

func matchesVerb(verb Verb, r Request) bool {
	return verb == "" || verb == r.Verb ||
		verb == List && r.StreamedList ||
		verb == Write && Changes(r.Method) && !r.DryRun
}

func matchesEventType(want, got string) bool {
	if want == "" {
		return got == "ADDED" || got == "MODIFIED" || got == "DELETED"
	}
	return want == got
}
