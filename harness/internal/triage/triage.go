// Package triage sorts the runs of a search into findings, one for each signature.
package triage

import (
	"cmp"
	"maps"
	"slices"

	"github.com/aftershock/aftershock/harness/internal/judge"
)

// A Search is the runs of one suite, from a sweep or from the shards of a soak.
type Search struct {
	Suite   string
	Results []*judge.Result
	// Fixtures are those made for its findings, or taken over from the search before.
	Fixtures []Fixture
	// Earlier holds the findings of the search before. It is nil if none was given.
	Earlier Earlier
}

// Earlier counts, for each signature, the runs of its fixture that no longer showed it.
type Earlier map[string]int

// Remember picks, from the findings of the search before, those of a suite. One that was already
// gone is remembered only for as long as it is known. It returns nil for nil.
func Remember(findings []Finding, suite string, known judge.Setup) Earlier {
	if findings == nil {
		return nil
	}
	e := Earlier{}
	for _, f := range findings {
		if f.Suite == suite && (f.Age != Gone || known.Lists(f.Signature)) {
			e[f.Signature] = 0
		}
	}
	return e
}

// Narrow makes an invariant that is known as a whole cover only the earlier signatures, for a run that shows a new one.
func (e Earlier) Narrow(r *judge.Result) {
	for _, signature := range r.Signatures() {
		_, earlier := e[signature]
		_, listed := r.KnownReasons[signature]
		if e == nil || earlier || listed || !r.Knows(signature) {
			continue
		}
		known := maps.Clone(r.KnownReasons)
		for old := range e {
			if r.Knows(old) {
				known[old] = r.Reason(old)
			}
		}
		for _, invariant := range r.Invariants(signature) {
			delete(known, invariant)
		}
		r.Know(known)
	}
}

// An Age says how a finding stands to the search before. It is empty if none was given.
type Age string

// The ages.
const (
	New   Age = "new"
	Still Age = "still there"
	Gone  Age = "gone"
)

// A Finding is all that is known of one signature.
type Finding struct {
	Suite, Signature string
	// Runs are those that showed it, the best first. One that is gone has none.
	Runs  []*judge.Result
	Known bool
	Age   Age
	// Fixture is its best, and has no Path if there is none.
	Fixture Fixture
	// Passed counts the runs of its earlier fixture that no longer showed it.
	Passed int
}

// Red reports whether it should fail the job.
func (f Finding) Red() bool { return len(f.Runs) > 0 && !f.Known }

// Summary says what went wrong in its best run.
func (f Finding) Summary() string {
	for _, r := range f.Runs {
		if i := slices.IndexFunc(r.Findings, func(v judge.Finding) bool { return v.Signature == f.Signature }); i >= 0 {
			return r.Findings[i].Summary
		}
	}
	return ""
}

// Example returns the directory of the run that shows it best, or "" if none was kept.
func (f Finding) Example() string {
	if len(f.Runs) == 0 {
		return ""
	}
	return cmp.Or(f.Fixture.Dir, f.Runs[0].Dir)
}

// Add takes in further runs, and what is known of the search before.
func (s *Search) Add(results []*judge.Result, earlier Earlier) {
	s.Results = append(s.Results, results...)
	if s.Earlier == nil && earlier != nil {
		s.Earlier = Earlier{}
	}
	for signature, passed := range earlier {
		s.Earlier[signature] += passed
	}
	for _, r := range s.Results {
		s.Earlier.Narrow(r)
	}
}

// Findings returns those that are red first, and within them the commonest. A run
// counts towards each of its signatures, so no two bugs merge through a third.
func (s Search) Findings() []Finding {
	runs := s.bySignature()
	for signature := range s.Earlier {
		if _, seen := runs[signature]; !seen {
			runs[signature] = nil
		}
	}
	var setup judge.Setup
	if len(s.Results) > 0 {
		setup = s.Results[0].Setup
	}
	var findings []Finding
	for _, signature := range slices.Sorted(maps.Keys(runs)) {
		f := Finding{Suite: s.Suite, Signature: signature, Runs: slices.SortedStableFunc(slices.Values(runs[signature]), Compare)}
		f.Known = !slices.ContainsFunc(f.Runs, func(r *judge.Result) bool { return !r.Knows(signature) })
		_, listed := setup.KnownReasons[signature]
		passed, earlier := s.Earlier[signature]
		switch {
		case s.Earlier == nil:
		case len(f.Runs) == 0:
			f.Age, f.Known, f.Passed = Gone, setup.Lists(signature), passed
		case earlier || listed:
			f.Age = Still
		default:
			f.Age = New
		}
		for _, fixture := range s.Fixtures {
			if fixture.Signature == signature && (f.Fixture.Path == "" || better(fixture, f.Fixture)) {
				f.Fixture = fixture
			}
		}
		findings = append(findings, f)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(first(a.Red(), b.Red()), first(a.Age == New, b.Age == New), len(b.Runs)-len(a.Runs))
	})
	return findings
}

// bySignature also takes in runs that were saved with no signatures and whose histories
// are gone. They count under their invariant, unless other runs say more about it.
func (s Search) bySignature() map[string][]*judge.Result {
	runs, signed := map[string][]*judge.Result{}, map[string]bool{}
	for _, r := range s.Results {
		for _, signature := range r.Signatures() {
			runs[signature] = append(runs[signature], r)
			for _, invariant := range r.Invariants(signature) {
				signed[invariant] = true
			}
		}
	}
	for _, r := range s.Results {
		for _, invariant := range r.Violated {
			if !signed[invariant] {
				runs[invariant] = append(runs[invariant], r)
			}
		}
	}
	return runs
}

// Compare puts first the run that shows its bug best: one with its evidence kept, no doubt, few other bugs and few steps.
func Compare(a, b *judge.Result) int {
	return cmp.Or(first(a.Dir != "", b.Dir != ""), first(a.Cause == "", b.Cause == ""),
		len(a.Signatures())-len(b.Signatures()), a.Steps-b.Steps, cmp.Compare(a.Fixture, b.Fixture))
}

func better(a, b Fixture) bool {
	surer := b.Failed*max(a.Runs, 1) - a.Failed*max(b.Runs, 1)
	// At a rate of 0, one that was never measured may still fail.
	return cmp.Or(surer, first(a.Runs == 0, b.Runs == 0), a.Steps-b.Steps,
		first(!a.CutShort, !b.CutShort), first(a.Dir != "", b.Dir != "")) < 0
}

// first orders true before false.
func first(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
