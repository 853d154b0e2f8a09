package consumers

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

// endlessWrites tells a controller that goes on writing from one whose last
// write, or a deposed leader's, merely came late.
const endlessWrites = 3

const leases = "leases"

func writesCease(h *history.History) (j harness.Judgement) {
	// Any request at all shows that the link would have seen a write.
	if !slices.ContainsFunc(history.All[history.Request](h), func(r history.Entry[history.Request]) bool { return r.Value.Link == linkController }) {
		return j
	}
	for _, q := range history.All[quiet](h) {
		if q.Value.Calm == 0 {
			continue
		}
		j.Evidence++
		writes := slices.DeleteFunc(writesSince(h, q.Value.Since), func(e history.Entry[history.Request]) bool {
			return e.At > q.At
		})
		n := len(writes)
		if n < endlessWrites || writes[n-1].At < q.Value.Calm {
			continue
		}
		var proof []history.Event
		for _, w := range writes[n-endlessWrites:] {
			proof = append(proof, w.Event)
		}
		j.ViolateAs("rewrites "+writes[n-1].Value.Resource, append(proof, q.Event),
			"the controller wrote %d times in %.1fs in which nothing changed, and had not stopped",
			n, (q.At - q.Value.Since).Seconds())
	}
	return j
}

// writesSince returns the controller's attempts to change anything but a lease. A review is only a question.
func writesSince(h *history.History, since time.Duration) []history.Entry[history.Request] {
	return slices.DeleteFunc(history.All[history.Request](h), func(e history.Entry[history.Request]) bool {
		r := e.Value
		return e.At < since || r.Link != linkController || r.Method == http.MethodGet || r.DryRun ||
			r.Resource == "" || r.Resource == leases || strings.HasSuffix(r.Resource, "reviews")
	})
}
