package console

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/judge"
)

func violated() *judge.Result {
	return &judge.Result{
		Suite: "cache", Fixture: "drift", Verdict: judge.Violated, Violated: []string{"memory-matches-disk"}, Seconds: 4.12, Dir: "runs/drift",
		Findings: []judge.Finding{{Invariant: "memory-matches-disk", Violation: judge.Violation{
			Summary: "the node went back in time",
			Proof:   []history.Event{{At: 2310 * time.Millisecond, Text: "get: version 20"}, {At: 3702 * time.Millisecond, Text: "get: version 10"}},
		}}},
		Setup: judge.Setup{Defects: []string{"swallow"}, Again: "aftershock run drift.yaml --defect swallow"},
	}
}

func TestAFailureUnfolds(t *testing.T) {
	assert.Equal(t, `VIOLATED  cache/drift  (4.1s)
  memory-matches-disk: the node went back in time
    2.310s  get: version 20
    3.702s  get: version 10
  report  runs/drift/report.html
  again   aftershock run drift.yaml --defect swallow
`, Describe(violated()))
}

func TestWhatPassedFoldsToOneLine(t *testing.T) {
	r := violated()
	r.Expect, r.Expected = &judge.Expectation{}, true
	assert.Equal(t, "ok        cache/drift  (4.1s)  with swallow: violated memory-matches-disk\n", Describe(r))
}

func TestEscapesStayText(t *testing.T) {
	r := violated()
	r.Fixture, r.Findings[0].Proof[0].Text = "a\x1b[2Jb", "x\r\nheld\u009b\u202e"
	text := Describe(r)
	assert.Contains(t, text, `cache/a\x1b[2Jb`)
	assert.Contains(t, text, `x\r\nheld\u009b\u202e`)
}

func TestJSONHasStandardOutputToItself(t *testing.T) {
	var out, err bytes.Buffer
	c := New(&out, &err, true)
	c.Status("run", "shown only on a terminal")
	c.Result(violated())
	assert.Regexp(t, `^\{.*"verdict":"violated".*\}\n$`, out.String())
	assert.Equal(t, Describe(violated()), err.String())
}

func TestARunThatHeldNamesWhatWasNotChecked(t *testing.T) {
	r := &judge.Result{Suite: "cache", Fixture: "drift", Verdict: judge.Held}
	r.Unchecked = map[string]string{"b": "why", "a": "why"}
	assert.Equal(t, "held      cache/drift  (0.0s)  not checked: a, b\n", Describe(r))
}
