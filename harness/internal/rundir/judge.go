package rundir

import (
	"reflect"
	"slices"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/expression"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/secret"
)

// Judge draws the verdict from the whole history, by a suite's invariants and by the result's own rules.
// It leaves no secret in the result.
func Judge(r *judge.Result, h *history.History, invariants []judge.Invariant, secrets *secret.Set) {
	invariants = slices.Concat(invariants, expression.Invariants(r.Rules))
	judge.Judge(r, h, invariants)
	if secrets.Empty() {
		return
	}
	// Words that are drawn from the redacted history cannot hold even a clipped secret.
	again := *r
	judge.Judge(&again, secrets.History(h), invariants)
	if reflect.DeepEqual(withoutWords(*r), withoutWords(again)) {
		*r = again
	} else {
		secrets.Result(r)
		r.Final = true
		r.Know(r.KnownReasons)
	}
}

func withoutWords(r judge.Result) judge.Result {
	if r.Cause != "" {
		r.Cause = "some"
	}
	r.Findings = slices.Clone(r.Findings)
	for i := range r.Findings {
		r.Findings[i].Summary, r.Findings[i].Proof = "", nil
	}
	return r
}
