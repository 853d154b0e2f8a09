package consumers

import (
	"net/http"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/suites/internal/faults"
)

// A tenure is the time for which a consumer asked for a credential and its
// credentials were left alone.
type tenure struct {
	holder     ref
	credential credential
	from, to   time.Duration
}

// holderKeepsKey checks that once the gateway has served a key as a consumer, it
// goes on doing so for the rest of that tenure.
func holderKeepsKey(h *history.History) (j harness.Judgement) {
	answers, spans := history.All[answer](h), h.Faults()
	for _, t := range tenures(effectiveEdits(h), spans) {
		var held *history.Event
		for i, a := range answers {
			if a.Value.Credential != t.credential || a.At < t.from || a.At >= t.to {
				continue
			}
			if a.Value.serves(t.holder) {
				if held == nil {
					held = &a.Event
					j.Evidence++
				}
			} else if held != nil && !unavailable(a, answers[:i], spans) {
				j.Violatef([]history.Event{*held, a.Event}, "%s was not touched, yet its %s", t.holder, a.Value)
				break
			}
		}
	}
	return j
}

// tenures covers only a consumer's first claim to a credential. After a second,
// a gateway that lags could serve the first, and then rightly the gap between.
func tenures(edits []history.Entry[edit], spans []history.Span) []tenure {
	var all []tenure
	for i, e := range edits {
		for _, c := range e.Value.Credentials {
			if slices.ContainsFunc(all, func(t tenure) bool { return t.holder == e.Value.Consumer && t.credential == c }) {
				continue
			}
			t := tenure{holder: e.Value.Consumer, credential: c, from: e.At, to: history.Never}
			for _, later := range edits[i+1:] {
				if later.Value.Consumer == t.holder && (later.Value.Invalid != e.Value.Invalid || !slices.Equal(later.Value.Credentials, e.Value.Credentials)) {
					t.to = min(t.to, later.At)
				}
			}
			for _, f := range spans {
				if f.Is(step.RestoreEtcd{}) && f.To >= t.from {
					t.to = min(t.to, f.From)
				}
			}
			all = append(all, t)
		}
	}
	return all
}

// unavailable excuses a request with no reply, and a 5xx from a gateway that a
// fault restarted and that has not yet said yes or no to any key.
func unavailable(a history.Entry[answer], before []history.Entry[answer], spans []history.Span) bool {
	if a.Value.Status < http.StatusInternalServerError {
		return a.Value.Status == 0
	}
	return slices.ContainsFunc(spans, func(f history.Span) bool {
		return f.Node == roleGateway && faults.RestartsNode(f) && f.From <= a.At &&
			!slices.ContainsFunc(before, func(b history.Entry[answer]) bool {
				return b.At > f.To && (b.Value.Status == http.StatusOK || b.Value.Status == http.StatusUnauthorized)
			})
	})
}
