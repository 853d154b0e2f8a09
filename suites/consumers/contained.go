package consumers

import (
	"cmp"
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
	known := newFacts(h)
	edits, lastEdit := known.edits, map[ref]history.Entry[edit]{}
	for _, q := range quiets(h, gateway) {
		for ; len(edits) > 0 && edits[0].At <= q.At; edits = edits[1:] {
			lastEdit[edits[0].Value.Consumer] = edits[0]
		}
		v, claims := q.Value.View, q.Value.View.claims()
		arose, stands := oldestConflict(claims, lastEdit)
		if !stands {
			continue
		}
		for _, a := range v.Answers {
			change, arrived, unrelated := changeBehind(a, claims, lastEdit, arose.At)
			if !unrelated || a.unavailable() {
				continue
			}
			j.Evidence++
			if !arrived {
				known.report(&j, q, flaw{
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
func oldestConflict(cs claims, lastEdit map[ref]history.Entry[edit]) (arose history.Entry[edit], stands bool) {
	for _, claimants := range cs {
		var edits []history.Entry[edit]
		for _, c := range claimants {
			if !c.Invalid {
				edits = append(edits, lastEdit[c.Ref])
			}
		}
		slices.SortFunc(edits, func(a, b history.Entry[edit]) int { return cmp.Compare(a.At, b.At) })
		if len(edits) > 1 && (!stands || edits[1].At < arose.At) {
			arose, stands = edits[1], true
		}
	}
	return arose, stands
}

// changeBehind finds the edit, made after the given time to a consumer in no
// conflict, that an answer should reflect, and says whether it does.
func changeBehind(a answer, cs claims, lastEdit map[ref]history.Entry[edit], after time.Duration) (change history.Entry[edit], arrived, found bool) {
	holders, rivals := cs.claimants(a.Credential)
	shared := func(cr credential) bool { return len(cs[cr]) > 1 }
	switch claimants := slices.Concat(holders, rivals); {
	case len(claimants) == 1 && !slices.ContainsFunc(claimants[0].Credentials, shared):
		change = lastEdit[claimants[0].Ref]
		return change, a.serves(claimants[0].Ref), change.At > after
	case len(claimants) == 0 && a.Status == http.StatusOK:
		// Whoever is still served has been deleted, or has given the key up.
		change = lastEdit[a.holder()]
		return change, false, change.At > after
	}
	return change, false, false
}
