package requests

import (
	"strings"

	"github.com/aftershock/aftershock/images/proxy/internal/kube"
	"github.com/aftershock/aftershock/internal/glob"
	"github.com/aftershock/aftershock/internal/linkapi"
)

// matches reports whether m selects the request or, if one is given, that event of its watch.
func matches(m linkapi.Match, r linkapi.Request, event *linkapi.WatchEvent) bool {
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
		(fits(m.Resource, r.Resource) || m.Resource == r.Resource+"."+r.Group ||
			m.Resource == linkapi.AnyResource && r.Resource != "") &&
		(fits(m.Subresource, r.Subresource) || m.Subresource == linkapi.NoSubresource && r.Subresource == "") &&
		fits(m.Namespace, r.Namespace) &&
		fits(m.Name, r.Name) &&
		fits(strings.ToUpper(m.Method), r.Method) &&
		(m.Path == "" || glob.Match(m.Path, r.Path)) &&
		strings.HasPrefix(r.UserAgent, m.UserAgent)
}

func fits(want, got string) bool { return want == "" || want == got }

func matchesVerb(verb linkapi.Verb, r linkapi.Request) bool {
	return verb == "" || verb == r.Verb ||
		verb == linkapi.List && r.StreamedList ||
		verb == linkapi.Write && kube.Changes(r.Method) && !r.DryRun
}

func matchesEventType(want, got string) bool {
	if want == "" {
		return got == "ADDED" || got == "MODIFIED" || got == "DELETED"
	}
	return want == got
}
