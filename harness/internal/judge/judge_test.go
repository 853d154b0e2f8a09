package judge

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/aftershock/aftershock/harness/history"
)

// quiet is violated by each log line "bad", and takes any other as evidence.
var quiet = Invariant{Name: "quiet", Check: func(h *history.History) (j Judgement) {
	for _, line := range history.All[history.Log](h) {
		j.Evidence++
		if line.Value == "bad" {
			j.Violatef([]history.Event{line.Event}, "it said bad")
		}
	}
	return j
}}

var (
	good, bad = history.Log("good"), history.Log("bad")
	end       = history.End{}
	injected  = history.Fault{ID: 1, Verb: "crash", Stage: history.Injected}
	bit       = history.Fault{ID: 1, Verb: "crash", Stage: history.Bit}
	broke     = history.Problem{Cause: "Docker broke"}
	unmet     = history.Problem{Cause: "waited", Unmet: true}
	awaits    = history.Step{Verb: "await-app"}
	settles   = history.Step{Verb: "settle"}
	started   = history.Start{BootID: "1"}
	removed   = history.Fault{ID: 2, Verb: "remove-files", Node: "node", Stage: history.Bit}
	up, down  = history.Recovery{Work: "serve"}, history.Recovery{Work: "serve", Failure: "no answer"}
)

const notUp = "at the end, node does not serve: no answer"

func judged(setup Setup, records ...history.Record) *Result {
	h := &history.History{}
	for i, r := range records {
		h.Add(time.Duration(i)*time.Second, "node", r)
	}
	r := &Result{Setup: setup}
	Judge(r, h, []Invariant{quiet, Recovers})
	return r
}

func TestVerdicts(t *testing.T) {
	named, generated := Setup{Named: []string{"quiet"}}, Setup{Generated: true}
	known := Setup{KnownReasons: map[string]string{"quiet": "reported upstream"}}
	for name, test := range map[string]struct {
		result  *Result
		verdict Verdict
		cause   string
		code    int
	}{
		"held":                     {judged(named, injected, bit, good, end), Held, "", 0},
		"violated":                 {judged(named, bad, end), Violated, "", 1},
		"a violation stands":       {judged(named, bad, broke), Violated, "Docker broke", 1},
		"the harness broke":        {judged(generated, good, broke, end), Inconclusive, "Docker broke", 3},
		"cut short":                {judged(named, good), Inconclusive, "the history was cut short before the run ended", 3},
		"no bite":                  {judged(named, injected, good, end), Inconclusive, "the crash on node at 0.000s did not bite", 3},
		"no bite in the audit":     {judged(named, history.Audit, injected, good, end), Held, "", 0},
		"no evidence":              {judged(named, end), Inconclusive, "the invariant quiet had no evidence", 3},
		"a wait not met":           {judged(named, unmet, good, end), Inconclusive, "waited", 3},
		"generated runs count":     {judged(generated, injected, awaits, unmet, awaits, good, end), Held, "", 0},
		"nothing checked":          {judged(Setup{}, end), Inconclusive, "no invariant had anything to check", 3},
		"nothing but a recovery":   {judged(generated, bit, up, end), Inconclusive, "no invariant had anything to check", 3},
		"no wait met":              {judged(generated, awaits, unmet, settles, good, end), Inconclusive, "none of its waits was met; the first was waited", 3},
		"one of two settled":       {judged(generated, settles, unmet, settles, good, end), Held, "", 0},
		"a point not reached":      {judged(generated, history.Step{Verb: "await-hit"}, unmet, good, end), Held, "", 0},
		"not recovered":            {judged(Setup{}, started, bit, started, unmet, down, end), Violated, "", 1},
		"down with no fault":       {judged(generated, good, injected, down, end), Inconclusive, notUp, 3},
		"down before the fault":    {judged(generated, good, started, started, bit, down, end), Inconclusive, notUp, 3},
		"down without its files":   {judged(generated, good, removed, down, end), Inconclusive, notUp, 3},
		"known":                    {judged(known, bad, end), Violated, "", 0},
		"known hides no breakdown": {judged(known, bad, broke, end), Violated, "Docker broke", 3},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, test.verdict, test.result.Verdict)
			assert.Equal(t, test.cause, test.result.Cause)
			assert.Equal(t, test.code, test.result.Code())
		})
	}
}

func TestVerifyComparesWithTheFixture(t *testing.T) {
	expect := func(violates, may []string) Setup {
		return Setup{Expect: &Expectation{Violates: violates, MayViolate: may}}
	}
	q, other := []string{"quiet"}, []string{"other"}
	for name, test := range map[string]struct {
		result   *Result
		mismatch string
		code     int
	}{
		"reproduced":     {judged(expect(q, nil), bad, end), "", 0},
		"held":           {judged(expect(nil, nil), good, end), "", 0},
		"allowed":        {judged(expect(nil, q), bad, end), "", 0},
		"not reproduced": {judged(expect(q, nil), good, end), "it should violate quiet, but did not", 1},
		"should hold":    {judged(expect(nil, nil), bad, end), "it should hold, but violated quiet", 1},
		"another":        {judged(expect(other, nil), bad, end), "it violated quiet, which the fixture does not list", 1},
		"seen in doubt":  {judged(expect(q, nil), bad, broke, end), "", 3},
		"in doubt":       {judged(expect(q, nil), good, broke, end), "", 3},
		"held in doubt":  {judged(expect(nil, nil), good, broke, end), "", 3},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, test.mismatch, test.result.Mismatch)
			assert.Equal(t, test.code, test.result.Code())
		})
	}
}

func TestExitCodeOfSeveralRuns(t *testing.T) {
	held, violated, doubtful := judged(Setup{}, good, end), judged(Setup{}, bad, end), judged(Setup{})
	skipped := &Result{Verdict: Skipped, Cause: "no disk"}
	assert.Equal(t, 1, ExitCode([]*Result{doubtful, violated, held}))
	assert.Equal(t, 3, ExitCode([]*Result{doubtful, held}))
	assert.Equal(t, 0, ExitCode([]*Result{skipped, held}))
	assert.Equal(t, 3, ExitCode([]*Result{skipped, skipped}))
}

func TestAnInvariantThatPanicsIsInconclusive(t *testing.T) {
	r := &Result{}
	Judge(r, &history.History{}, []Invariant{{Name: "buggy", Check: func(*history.History) Judgement { panic("oops") }}})
	assert.Equal(t, Inconclusive, r.Verdict)
	assert.Equal(t, "the invariant buggy panicked: oops", r.Cause)
}

func TestAKnownSignatureHidesNoOtherOfItsInvariant(t *testing.T) {
	known := Setup{KnownReasons: map[string]string{"recovers/does not serve": "reported upstream"}}
	old := judged(known, bit, down, end)
	assert.Equal(t, []string{"recovers"}, old.Known)
	assert.Equal(t, ExitHeld, old.Code())

	both := judged(known, bit, down, history.Recovery{Work: "poll", Failure: "silence"}, bad, end)
	assert.Equal(t, []string{"quiet", "recovers/does not serve", "recovers/does not poll"}, both.Signatures())
	assert.Equal(t, []string{"quiet", "recovers/does not poll"}, both.NewSignatures())
	assert.Empty(t, both.Known)
	assert.Equal(t, ExitViolated, both.Code())
}

func TestAnUncheckedInvariantIsNeitherViolatedNorEvidence(t *testing.T) {
	setup := Setup{Unchecked: map[string]string{"quiet": "it has no log"}}
	r := judged(setup, bad, end)
	assert.Equal(t, Inconclusive, r.Verdict)
	assert.Empty(t, r.Violated)
	assert.NotContains(t, r.Evidence, "quiet")

	setup.Named = []string{"quiet", Recovers.Name}
	setup.Expect = &Expectation{Violates: setup.Named}
	assert.True(t, judged(setup, started, bit, started, down, end).Expected, "verify asks only for the rest")
}

func TestInvariantsShareASignatureAndAreStillKnownOneByOne(t *testing.T) {
	violates := func(name, words string) Invariant {
		return Invariant{Name: name, Check: func(*history.History) (j history.Judgement) {
			j.ViolateAs(words, nil, "it broke")
			return j
		}}
	}
	all := []Invariant{violates("fresh", "lost"), violates("whole", "fresh/lost")}
	for known, want := range map[string][]string{"fresh/lost": {"fresh", "whole"}, "fresh": {"fresh"}, "whole": {"whole"}} {
		r := &Result{Setup: Setup{KnownReasons: map[string]string{known: "reported"}}}
		Judge(r, &history.History{}, all)
		assert.Equal(t, []string{"fresh/lost"}, r.Signatures())
		assert.Equal(t, want, r.Known)
		assert.Equal(t, len(want) == len(all), r.Knows("fresh/lost"), known)
		r.Withdraw([]string{"fresh/lost"})
		assert.Empty(t, r.Violated)
	}
}
