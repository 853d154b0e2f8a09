package judge

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/aftershock/aftershock/harness/history"
)

// maxFindings bounds the violations kept for one signature: past the first few
// they are the same bug again.
const maxFindings = 5

// Judge applies the invariants to the history and sets the result's verdict and
// all that supports it, going by its Setup.
func Judge(r *Result, h *history.History, invariants []Invariant) {
	r.Version = ResultVersion
	r.Violated, r.Findings, r.Cause = []string{}, nil, ""
	r.Evidence = map[string]int{}
	h.Settings = r.Settings
	var panicked error
	var unjudged string
	for _, inv := range invariants {
		if r.Unchecked[inv.Name] != "" {
			continue
		}
		j, err := check(inv, h)
		if err != nil {
			panicked = err
		} else if j.Err != nil {
			unjudged = cmp.Or(unjudged, fmt.Sprintf("the invariant %s could not be judged: %v", inv.Name, j.Err))
		}
		r.Evidence[inv.Name] = max(j.Evidence, len(j.Violations))
		r.add(inv.Name, j.Violations, invariants)
	}
	faults := scenarioFaults(h)
	r.Faults = tally(faults)

	// A violation that the history proves stands, whatever else went wrong.
	// The cause is kept beside it, for a known violation must not hide a broken run.
	if panicked != nil {
		r.Cause = panicked.Error()
	} else {
		r.Cause = cmp.Or(broken(r, h), unjudged, doubt(r, h, faults))
	}
	r.Know(r.KnownReasons)
}

// add takes in the violations of one invariant.
func (r *Result) add(invariant string, violations []Violation, all []history.Invariant) {
	if len(violations) == 0 {
		return
	}
	count := map[string]int{}
	for _, v := range violations {
		v.Signature = signature(invariant, v.Signature, all)
		if count[v.Signature]++; count[v.Signature] <= maxFindings {
			// A part of the history would keep all of it in memory, for as long as a soak keeps the result.
			v.Proof = slices.Clone(v.Proof)
			r.Findings = append(r.Findings, Finding{Invariant: invariant, Violation: v})
		}
	}
	r.Violated = append(r.Violated, invariant)
}

// Settle derives the verdict from what was violated and from the cause for doubt.
func (r *Result) Settle() {
	switch {
	case len(r.Violated) > 0:
		r.Verdict = Violated
	case r.Cause != "":
		r.Verdict = Inconclusive
	default:
		r.Verdict = Held
	}
	compare(r)
}

// check turns a panic into an error, so that a bug in one invariant neither ends
// a night's soak nor leaves a world running.
func check(inv Invariant, h *history.History) (j Judgement, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the invariant %s panicked: %v", inv.Name, p)
		}
	}()
	return inv.Check(h), nil
}

// scenarioFaults leaves out the faults of the audit, which is no part of the scenario.
func scenarioFaults(h *history.History) []history.Span {
	audit, audited := h.Began(history.Audit)
	var faults []history.Span
	for _, f := range h.Faults() {
		if !audited || f.Event.At < audit {
			faults = append(faults, f)
		}
	}
	return faults
}

// tally counts armed faults apart, or one that never fires would hide among those that need not wait.
func tally(faults []history.Span) map[string]Tally {
	tallies := map[string]Tally{}
	for _, f := range faults {
		var first history.Fault
		if json.Unmarshal(f.Event.Data, &first) == nil && first.Stage == history.Armed {
			f.Verb = "armed " + f.Verb
		}
		t := tallies[f.Verb]
		t.Tried++
		if f.Bit {
			t.Bit++
		}
		tallies[f.Verb] = t
	}
	return tallies
}
