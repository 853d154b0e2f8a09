package consumers

import (
	"net/http"
	"slices"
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
		writes := slices.DeleteFunc(writesSince(h, q.Value.Since), func(e history.Event) bool { return e.At > q.At })
		if n := len(writes); n >= endlessWrites && writes[n-1].At >= q.Value.Calm {
			j.Violatef(slices.Concat(writes[n-endlessWrites:], []history.Event{q.Event}),
				"the controller wrote %d times in %.1fs in which nothing changed, and had not stopped", n, (q.At - q.Value.Since).Seconds())
		}
	}
	return j
}

// writesSince returns the controller's attempts to change anything but a lease.
func writesSince(h *history.History, since time.Duration) []history.Event {
	var writes []history.Event
	for _, r := range history.All[history.Request](h) {
		if v := r.Value; r.At >= since && v.Link == linkController && v.Resource != "" && v.Resource != leases && v.Method != http.MethodGet && !v.DryRun {
			writes = append(writes, r.Event)
		}
	}
	return writes
}
