package operator

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aftershock/aftershock/harness/history"
)

// maxRefusals is how many kinds of refused request a cause names.
const maxRefusals = 8

// untested says why a run with no fault did not show the operator at its work, or returns "".
// confirmed is set if the workload has awaited some result of that work.
func untested(h *history.History, c config, confirmed bool) string {
	var firstEdit time.Duration
	if steps := history.All[history.Step](h); len(steps) > 0 && len(history.All[edit](h)) > 0 {
		firstEdit = steps[0].At
	}
	lastWrite := history.Never
	for _, q := range history.All[history.Request](h) {
		if q.At >= firstEdit && isWrite(q.Value) && succeeded(q.Value) && !c.masks.hideObject(objectOf(q.Value)) {
			lastWrite = q.At
		}
	}
	refused := refusals(h)
	if lastWrite == history.Never {
		return "the operator wrote nothing for the workload, so nothing was tested" + say(": ", inList(refused), "")
	}
	refused = slices.DeleteFunc(refused, func(q history.Entry[history.Request]) bool {
		switch {
		case c.masks.hideObject(objectOf(q.Value)):
			return true
		case isWrite(q.Value):
			// One at its start, which it has not tried again, was for something that it can do without.
			return q.At < firstEdit
		case isRead(q.Value):
			// So is a read, unless it is where the operator got stuck.
			return confirmed || q.At < lastWrite+c.calm
		default:
			return true
		}
	})
	return say("the operator could not do all its work: ", inList(refused), "")
}

// refusals returns the requests that the API server denied, and granted none like since.
func refusals(h *history.History) (refused []history.Entry[history.Request]) {
	// A namespace that is being deleted takes no new objects, whoever asks.
	deleted := map[string]bool{}
	for _, l := range history.All[life](h) {
		if l.Value.Ended && l.Value.Object.Resource == "namespaces" {
			deleted[l.Value.Object.Name] = true
		}
	}
	granted := map[[2]string]bool{}
	for _, e := range slices.Backward(history.All[history.Request](h)) {
		q := e.Value
		switch like := [2]string{permission(q), q.Namespace}; {
		case succeeded(q):
			granted[like] = true
		case q.Resource == "" || granted[like] || q.Verb == "create" && deleted[q.Namespace]:
		case q.Status == http.StatusForbidden || q.Status == http.StatusUnauthorized:
			refused = append(refused, e)
		}
	}
	return refused
}

// permission spells a request as a role's rule would.
func permission(q history.Request) string {
	return q.Verb + " " + objectOf(q).Resource + say("/", q.Subresource, "")
}

func inList(refused []history.Entry[history.Request]) string {
	set := map[string]bool{}
	for _, q := range refused {
		set[permission(q.Value)] = true
	}
	names := slices.Sorted(maps.Keys(set))
	if len(names) > maxRefusals {
		names = append(names[:maxRefusals], fmt.Sprintf("and %d more", len(set)-maxRefusals))
	}
	return say("the API server refused to let it ", strings.Join(names, ", "),
		"; grant that to its service account in the target's objects")
}
