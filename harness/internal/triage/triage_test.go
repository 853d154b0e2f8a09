package triage

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/aftershock/aftershock/harness/internal/judge"
)

func run(name string, steps int, signatures ...string) *judge.Result {
	r := &judge.Result{
		Suite: "s", Fixture: name, Steps: steps, Dir: name,
		Faults: map[string]judge.Tally{"crash": {Tried: 2, Bit: 1}, "reset": {Tried: 1}}, Evidence: map[string]int{"a": 9, "z": 0},
	}
	for _, s := range signatures {
		r.Findings = append(r.Findings, judge.Finding{Invariant: judge.InvariantOf(s), Violation: judge.Violation{Signature: s}})
		r.Violated = slices.Compact(append(r.Violated, judge.InvariantOf(s)))
	}
	r.Generated = true
	r.Settle()
	return r
}

func TestARunWithTwoBugsDoesNotMergeThem(t *testing.T) {
	broken := &judge.Result{Cause: "broke", Setup: judge.Setup{LeftOut: map[string]int{"fail-disk needs a disk": 7}}}
	s := Search{
		Suite:   "s",
		Results: []*judge.Result{run("1", 9, "a/old"), run("2", 9, "a/lost"), run("3", 5, "a/lost", "a/old"), run("4", 7, "a/old"), broken},
		Fixtures: []Fixture{
			{Signature: "a/old", Path: "racy", Steps: 2, Failed: 9, Runs: 10},
			{Signature: "a/old", Path: "long", Steps: 5, Failed: 10, Runs: 10},
			{Signature: "a/old", Path: "stale", Steps: 1, Runs: 3},
			{Signature: "a/old", Path: "best", Steps: 4, Failed: 10, Runs: 10},
		},
	}
	s.Results[0].Unchecked = map[string]string{"y": "no such report"}
	assert.Equal(t, []string{
		"s: 5 runs, 1 inconclusive, 2 findings",
		"  median     7 steps, and 1 kinds of fault that bit",
		"  fault      crash                      bit 4 of 8 times",
		"  fault      reset                      bit 0 of 4 times  <- NEVER BIT",
		"  invariant  a                          had evidence in 4 runs",
		"  invariant  z                          had evidence in 0 runs  <- NEVER CHECKED",
		"  invariant  y                          not checked: no such report",
		"  left out   7 steps: fail-disk needs a disk",
		"  finding    a/old",
		"             in 3 runs, such as 4",
		"             best: 4 steps, which failed 10 times of 10",
		"  finding    a/lost",
		"             in 2 runs, such as 2",
		"to accept a finding until it is fixed, put its line under known: in the target",
		`  "a/old": why it fails`,
		`  "a/lost": why it fails`,
	}, s.Summary())
	assert.Equal(t, judge.ExitViolated, s.ExitCode(100))
}

func TestOnlyWhatIsNewOrNotKnownIsRed(t *testing.T) {
	known := map[string]string{"a": "all of it", "b/listed": "rare", "b/fixed": "old"}
	for signature, want := range map[string]struct {
		standing string
		code     int
	}{
		"a/seen":   {"known, still there, in 1 runs, such as 1", judge.ExitHeld},
		"a/unseen": {"new, in 1 runs, such as 1", judge.ExitViolated},
		"b/listed": {"known, still there, in 1 runs, such as 1", judge.ExitHeld},
		"b/seen":   {"still there, in 1 runs, such as 1", judge.ExitViolated},
		"b/unseen": {"new, in 1 runs, such as 1", judge.ExitViolated},
	} {
		r := run("1", 1, signature)
		r.Know(known)
		s := Search{Results: []*judge.Result{r}}
		s.Add(nil, Earlier{"a/seen": 0, "b/seen": 0, "b/fixed": 3})
		s.Add(nil, Earlier{"b/fixed": 3})
		standings := map[string]string{}
		for _, f := range s.Findings() {
			standings[f.Signature] = f.Standing()
		}
		assert.Equal(t, want.standing, standings[signature], signature)
		assert.Equal(t, want.code, s.ExitCode(0), signature)
		assert.Equal(t, "known, gone, and its fixture no longer fails in 6 runs  <- TAKE IT OUT OF known", standings["b/fixed"])
	}
}

func TestASearchThatTestedNothingNeverPasses(t *testing.T) {
	held, broken, unchecked, unbitten := run("1", 1), &judge.Result{Cause: "broke"}, run("2", 1), run("3", 1)
	unchecked.Evidence, unbitten.Faults = map[string]int{"a": 0, "recovers": 2}, map[string]judge.Tally{"crash": {Tried: 1}}
	code := func(tolerated float64, results ...*judge.Result) int {
		return Search{Results: results}.ExitCode(tolerated)
	}
	assert.Equal(t, judge.ExitHeld, code(25, held, unchecked, unbitten, broken))
	assert.Equal(t, judge.ExitInconclusive, code(24, held, held, held, broken))
	assert.Equal(t, judge.ExitInconclusive, code(100, broken, broken))
	assert.Equal(t, judge.ExitInconclusive, code(100, unchecked, broken))
	assert.Equal(t, judge.ExitInconclusive, code(100, unbitten))
}
