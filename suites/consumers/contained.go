package consumers

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

// conflictIsContained checks, at each quiet with a conflict, that the gateway
// shows the edits that were made to other consumers after the conflict arose.
func conflictIsContained(h *history.History) (j harness.Judgement) {
	edits := effectiveEdits(h)
	for _, q := range quiets(h, gateway) {
		v := q.Value.View
		lastEdit := map[ref]history.Entry[edit]{}
		for _, e := range edits {
			if e.At <= q.At {
				lastEdit[e.Value.Consumer] = e
			}
		}
		arose, stands := oldestConflict(v, lastEdit)
		if !stands {
			continue
		}
		for _, a := range v.Answers {
			change, arrived, unrelated := changeBehind(a, v, lastEdit, arose.At)
			if !unrelated || a.unavailable() {
				continue
			}
			j.Evidence++
			if !arrived {
				report(&j, h, q, flaw{
					kind:    "change blocked",
					summary: fmt.Sprintf("a change to %s never arrived while %s was in a conflict: the %s", change.Value.Consumer, arose.Value.Consumer, a),
					answers: []answer{a},
				}, arose.Event, change.Event)
			}
		}
	}
	return j
}

// oldestConflict returns the edit from which some two valid consumers have collided.
func oldestConflict(v view, lastEdit map[ref]history.Entry[edit]) (arose history.Entry[edit], stands bool) {
	for _, a := range v.Consumers {
		for _, b := range v.Consumers {
			second := lastEdit[b.Ref]
			if !a.Invalid && !b.Invalid && a.collidesWith(b) && lastEdit[a.Ref].At <= second.At && (!stands || second.At < arose.At) {
				arose, stands = second, true
			}
		}
	}
	return arose, stands
}

// changeBehind finds the edit, made after the given time to a consumer in no
// conflict, that an answer should reflect, and says whether it does.
func changeBehind(a answer, v view, lastEdit map[ref]history.Entry[edit], after time.Duration) (change history.Entry[edit], arrived, found bool) {
	holders, rivals := v.claimants(a.Credential)
	switch claimants := slices.Concat(holders, rivals); {
	case len(claimants) == 1 && !slices.ContainsFunc(v.Consumers, claimants[0].collidesWith):
		change = lastEdit[claimants[0].Ref]
		return change, a.serves(claimants[0].Ref), change.At > after
	case len(claimants) == 0 && a.Status == http.StatusOK:
		// Whoever is still served has been deleted, or has given the key up.
		change = lastEdit[ref{a.Credential.Namespace, a.Name}]
		return change, false, change.At > after
	}
	return change, false, false
}

func effectiveEdits(h *history.History) []history.Entry[edit] {
	return slices.DeleteFunc(history.All[edit](h), func(e history.Entry[edit]) bool { return e.Value.Failed })
}
