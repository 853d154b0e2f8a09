package operator

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

// maxDetails is how many differing fields of one object are printed.
const maxDetails = 12

func sameEndState(h *history.History) (j harness.Judgement) {
	baselines, hidden := history.All[baseline](h), masksOf(h)
	// The end comes first, since what is wrong there is wrong for ever.
	states := history.All[state](h)
	if n := len(states); n > 1 && states[n-1].Value.Settle == aged {
		states[n-1], states[n-2] = states[n-2], states[n-1]
	}
	atEnd := map[string]bool{}
	for _, s := range slices.Backward(states) {
		usual := hidden.states(statesAt(baselines, s.Value.Settle))
		e := expect(usual)
		// An operator that was still at work is caught at no particular point.
		if e == nil || (s.Value.Restless == nil) != (usual[0].Restless == nil) {
			continue
		}
		differences, compared := e.differences(hidden.state(s.Value))
		j.Evidence += compared
		for _, d := range differences {
			proof := []history.Event{s.Event}
			for i, detail := range d.details[:min(len(d.details), maxDetails+1)] {
				if i == maxDetails {
					detail = fmt.Sprintf("and %d more", len(d.details)-i)
				}
				proof = append(proof, s.Event)
				proof[len(proof)-1].Text = detail
			}
			// All that a stuck deletion leaves behind is the one bug.
			if d.extra && slices.ContainsFunc(hidden.state(s.Value).Objects, func(o object) bool { return len(o.Awaits) > 0 }) {
				d.kind = neverGone
			}
			if s.Value.Settle != aged || !atEnd[d.kind] {
				j.ViolateAs(d.kind, proof, "%s, %s%s", s.Value.when(), d.summary, mendedLate(h, s.Value))
			}
			atEnd[d.kind] = atEnd[d.kind] || s.Value.Settle == 0
		}
	}
	for _, l := range history.All[unmetWait](h) {
		j.ViolateAs(l.Value.words(), []history.Event{l.Event},
			"the operator came to rest during the wait for %s, which is met with no fault", l.Value.For)
	}
	return j
}

// mendedLate returns the words for an end state that a timer of hours put right, which is too late to excuse it.
func mendedLate(h *history.History, end state) string {
	states, hidden := history.All[state](h), masksOf(h)
	want := expect(hidden.states(statesAt(history.All[baseline](h), aged)))
	if later := states[len(states)-1].Value; end.Settle == 0 && later.Settle == aged && asExpected(hidden.state(later), want) {
		return "; a timer mends that, but only after hours"
	}
	return ""
}

func noExtraDestruction(h *history.History) (j harness.Judgement) {
	baselines, lives, hidden := history.All[baseline](h), history.All[life](h), masksOf(h)
	reported, drift := map[id]bool{}, driftOf(h)
	for _, s := range history.All[state](h) {
		e := expect(hidden.states(statesAt(baselines, s.Value.Settle)))
		if e == nil {
			continue
		}
		extra, kept := e.extraLosses(hidden.state(s.Value), drift)
		j.Evidence += kept
		for _, name := range sortedIDs(extra) {
			if reported[name] {
				continue
			}
			reported[name] = true
			var proof []history.Event
			for _, l := range lives {
				if slices.ContainsFunc(extra[name], func(loss life) bool { return loss.At == l.At }) {
					proof = append(proof, l.Event)
				}
			}
			j.ViolateAs(name.Resource+" deleted", append(last(proof, 3), s.Event),
				"%s was deleted where the run with no fault kept it", name)
		}
		for _, o := range hidden.state(s.Value).Objects {
			if paths := e.lostValues(o); len(paths) > 0 && !reported[e.group(o.ID)] && !drift.touched(o.ID, s.Value) {
				reported[e.group(o.ID)] = true
				j.ViolateAs(o.ID.Resource+" overwritten", []history.Event{s.Event},
					"%s of %s was overwritten where the run with no fault kept it", strings.Join(paths, ", "), o.ID)
			}
		}
	}
	return j
}

func last[T any](list []T, n int) []T { return slices.Clip(list[max(len(list)-n, 0):]) }

// endlessWrites tells an operator that goes on writing from one whose last writes came late.
const endlessWrites = 3

func writesCease(h *history.History) (j harness.Judgement) {
	hidden := masksOf(h)
	requests := slices.DeleteFunc(history.All[history.Request](h), func(q history.Entry[history.Request]) bool {
		// An operator is right to go on trying what it is not allowed to do.
		forbidden := q.Value.Status == http.StatusUnauthorized || q.Value.Status == http.StatusForbidden
		return !isWrite(q.Value) || forbidden || hidden.hideObject(objectOf(q.Value))
	})
	for _, s := range history.All[state](h) {
		j.Evidence += min(len(requests), 1)
		r := s.Value.Restless
		if r == nil {
			continue
		}
		var writes []history.Event
		for _, q := range requests {
			if q.At >= r.Since && q.At <= s.At && objectOf(q.Value) == r.Object {
				writes = append(writes, q.Event)
			}
		}
		if len(writes) >= endlessWrites {
			j.ViolateAs(r.Object.Resource, append(last(writes, endlessWrites), s.Event),
				"the operator wrote %s %d times in %.1fs with no edit, and had not stopped",
				r.Object, len(writes), (s.At - r.Since).Seconds())
			break
		}
	}
	return j
}

func deletionsFinish(h *history.History) (j harness.Judgement) {
	for _, s := range history.All[state](h) {
		end := masksOf(h).state(s.Value)
		if end.Settle != 0 || end.Blocker != "" {
			continue
		}
		for _, l := range end.Lives {
			if l.Ended {
				j.Evidence++
			}
		}
		for _, o := range end.stuck() {
			j.ViolateAs(o.ID.Resource, []history.Event{s.Event},
				"%s was deleted, and still waits for the finalizer %s", o.ID, strings.Join(o.Awaits, ", "))
		}
	}
	return j
}
