package report

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/judge"
)

const hostile = "</script></pre><img src=x onerror=\"window.hacked=1\"><!-- ]]> [a](http://x.invalid) www.x.invalid | `$(id)` **b** ../ \x1b[2J\x00\n# h"

type reading struct {
	Version uint64 `json:"version"`
}

func (reading) Kind() string     { return "cache.read" }
func (r reading) String() string { return fmt.Sprintf("get edge-1: version %d", r.Version) }

// incident is a run in which a read goes back in time, among as many log lines as given.
func incident(logs int) (*judge.Result, *history.History) {
	h := &history.History{}
	var now time.Duration
	add := func(lane string, r history.Record) history.Event {
		now += 50 * time.Millisecond
		return h.Add(now, lane, r)
	}
	chatter := func(from, to int) {
		for i := from; i < to; i++ {
			add("cache", history.Log(fmt.Sprintf("line %d", i)))
		}
	}
	add("run", history.Setup)
	add("cache", history.Start{BootID: "b1", Reason: "first"})
	add("run", history.Scenario)
	chatter(0, logs/2)
	add("run", history.Step{Number: 1, Verb: "partition", Args: "{link: uplink}"})
	add("uplink", history.Fault{ID: 1, Verb: "partition", Link: "uplink", Stage: history.Injected})
	add("uplink", history.Fault{ID: 1, Verb: "partition", Link: "uplink", Stage: history.Bit})
	add("cache", history.Fault{ID: 2, Verb: "crash", Node: "cache", Stage: history.Armed})
	before := add("kubelet", reading{1<<63 + 1})
	add("cache", history.Log("restarting"))
	after := add("kubelet", reading{10})
	add("uplink", history.Fault{ID: 1, Verb: "partition", Link: "uplink", Stage: history.Healed})
	chatter(logs/2, logs)
	add("run", history.End{})
	after.Text = "get after the restart"
	return &judge.Result{
		Fixture: "lost", Suite: "cache", Verdict: judge.Violated, Violated: []string{"fresh"}, Steps: 1, Seconds: 4.1, Dir: "runs/a",
		Evidence: map[string]int{"fresh": 2}, Faults: map[string]judge.Tally{"partition": {Tried: 1, Bit: 1}},
		Findings: []judge.Finding{{Invariant: "fresh", Violation: judge.Violation{Summary: "edge-1 went back in time", Proof: []history.Event{before, after}}}},
		Setup:    judge.Setup{Defects: []string{"swallow"}, Again: "aftershock run lost.yaml --defect swallow"},
	}, h
}

// hostileRun has the hostile text wherever a run can hold text.
func hostileRun() (*judge.Result, *history.History) {
	h := &history.History{}
	h.Add(1, hostile, history.Phase(hostile))
	h.Add(2, hostile, history.Log(hostile))
	e := h.Add(3, hostile, history.Fault{Verb: hostile, Mode: hostile, Stage: history.Bit, Proof: hostile})
	h.Events = append(h.Events, history.Event{At: 4, Lane: "__proto__", Kind: hostile, Text: hostile, Data: []byte(hostile)})
	return &judge.Result{
		Fixture: hostile, Suite: hostile, Verdict: judge.Violated, Violated: []string{hostile}, Cause: hostile + "!", Mismatch: hostile, Dir: "javascript:alert(1)/a b#?",
		Evidence: map[string]int{hostile: 1}, Faults: map[string]judge.Tally{hostile: {}},
		Findings: []judge.Finding{{Invariant: hostile, Violation: judge.Violation{Summary: hostile, Proof: []history.Event{e}}}},
		Setup:    judge.Setup{Target: hostile, Cluster: hostile, Defects: []string{hostile}, Again: hostile, KnownReasons: map[string]string{hostile: hostile}},
	}, h
}

// mixed has a run of each standing, the least pressing first.
func mixed() []*judge.Result {
	violated, _ := incident(0)
	expected, listed := *violated, *violated
	expected.Expect, expected.Expected, expected.Dir = &judge.Expectation{}, true, "runs/expected"
	listed.Known, listed.KnownReasons, listed.Dir = listed.Violated, map[string]string{"fresh": "reported upstream"}, "runs/known"
	return []*judge.Result{
		{Fixture: "absent", Suite: "agent", Verdict: judge.Skipped, Cause: "the target has no disk"},
		{Fixture: "fine", Suite: "agent", Verdict: judge.Held, Seconds: 0.00001, Dir: "runs/fine"},
		&expected,
		&listed,
		{Fixture: "broke", Suite: "agent", Verdict: judge.Inconclusive, Cause: "the node exited:\nlast line", Dir: "elsewhere/broke"},
		{Fixture: "wrong", Suite: "agent", Verdict: judge.Held, Mismatch: "it should violate x, but did not", Dir: "runs/wrong"},
		violated,
	}
}

func TestJUnit(t *testing.T) {
	var b bytes.Buffer
	require.NoError(t, JUnit(&b, mixed()))
	for _, want := range []string{
		`<testsuites name="aftershock" tests="7" failures="2" errors="1" time="12.300">`,
		`<testsuite name="cache" tests="3" failures="1" errors="0" time="12.300" skipped="0">`,
		`<testcase name="fine" classname="agent" time="0.000">`,
		`<skipped message="This run was skipped: the target has no disk.">`,
		`<error message="This run is inconclusive: the node exited." type="inconclusive">cause  the node exited:&#xA;       last line`,
		`<failure message="This run did not go as its fixture says: it should violate x, but did not."`,
		`<testcase name="lost with swallow (run 3)" classname="cache" time="4.100">` + "\n" +
			`      <failure message="This run violated fresh." type="violated">fresh: edge-1 went back in time&#xA;`,
		`<system-out>This run violated fresh, as its fixture says it should.`,
		`<system-out>This run violated fresh, which the target lists as known.`,
	} {
		assert.Contains(t, b.String(), want)
	}
}

func TestJUnitKeepsHostileTextAsText(t *testing.T) {
	r, _ := hostileRun()
	var b bytes.Buffer
	require.NoError(t, JUnit(&b, []*judge.Result{r}))
	var file struct {
		Cases []struct {
			Class   string `xml:"classname,attr"`
			Failure string `xml:"failure"`
		} `xml:"testsuite>testcase"`
	}
	require.NoError(t, xml.Unmarshal(b.Bytes(), &file))
	require.Len(t, file.Cases, 1)
	spelled := strings.NewReplacer("\x1b", `\x1b`, "\x00", `\x00`, "\n", `\n`).Replace(hostile)
	assert.Equal(t, spelled, file.Cases[0].Class)
	assert.Contains(t, file.Cases[0].Failure, spelled)
}

func TestMarkdown(t *testing.T) {
	all := mixed()
	var b strings.Builder
	require.NoError(t, Markdown(&b, []*judge.Result{all[0], all[2], all[6]}))
	assert.Equal(t, `## Aftershock

3 runs: 1 failed, 1 passed, 1 skipped.

### VIOLATED: cache/lost with swallow

This run violated fresh.

<pre>
fresh: edge-1 went back in time
  0.400s  get edge-1: version 9223372036854775809
  0.500s  get after the restart
run    runs/a
again  aftershock run lost.yaml --defect swallow
</pre>

| Verdict | Run | Violated | Seconds |
|---|---|---|--:|
| **violated** | cache/lost with swallow | fresh | 4.1 |
| violated as expected | cache/lost with swallow | fresh | 4.1 |
| skipped: the target has no disk | agent/absent |  | 0.0 |
`, b.String())
}

func TestMarkdownKeepsHostileTextAsText(t *testing.T) {
	r, _ := hostileRun()
	var b strings.Builder
	require.NoError(t, Markdown(&b, []*judge.Result{r}))
	assert.NotRegexp(t, "[\x00\x1b]", b.String())
	outside := regexp.MustCompile(`<pre>\n[^<]*</pre>`).ReplaceAllString(b.String(), "")
	assert.NotRegexp(t, "[<>`\\[\\]$]|\\*\\*b|www\\.|://|\n# ", outside)
	assert.Equal(t, 3*5, strings.Count(outside, "|"), "three rows of four cells")
}

func TestMarkdownStaysWithinGitHubsLimit(t *testing.T) {
	long := strings.Repeat("|'", 5000)
	var results []*judge.Result
	for range 1000 {
		results = append(results, &judge.Result{Fixture: long, Verdict: judge.Violated, Violated: []string{long}, Cause: long})
	}
	var b strings.Builder
	require.NoError(t, Markdown(&b, results))
	assert.Less(t, b.Len(), 1<<20)
	assert.Contains(t, b.String(), "lists 800 runs besides")
}

func TestIndexPutsFindingsFirst(t *testing.T) {
	var b strings.Builder
	require.NoError(t, Index(&b, mixed(), nil, "runs"))
	var links []string
	for _, m := range regexp.MustCompile(`href="(.*?)/report.html"`).FindAllStringSubmatch(b.String(), -1) {
		links = append(links, m[1])
	}
	assert.Equal(t, []string{"wrong", "a", "../elsewhere/broke", "known", "fine", "expected"}, links)
	assert.Contains(t, b.String(), "7 runs: 2 failed, 1 inconclusive, 1 known, 2 passed, 1 skipped")
	assert.Contains(t, b.String(), "the target has no disk")
	assert.Contains(t, b.String(), `<code>partition</code></td><td class="number">3</td><td class="number">3</td>`)
}

var errFull = errors.New("no space left")

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestAFailedWriteIsReported(t *testing.T) {
	r, h := incident(10)
	require.ErrorIs(t, Page(fullDisk{}, r, h), errFull)
	require.ErrorIs(t, Index(fullDisk{}, mixed(), nil, "."), errFull)
	require.ErrorIs(t, JUnit(fullDisk{}, mixed()), errFull)
	require.ErrorIs(t, Markdown(fullDisk{}, mixed()), errFull)
}

func BenchmarkPage(b *testing.B) {
	for _, events := range []int{10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(events), func(b *testing.B) {
			r, h := incident(events)
			b.ReportAllocs()
			for b.Loop() {
				require.NoError(b, Page(io.Discard, r, h))
			}
		})
	}
}

func TestEveryFormatShowsWhatWasNotChecked(t *testing.T) {
	r, h := incident(0)
	r.Verdict, r.Violated, r.Findings = judge.Held, nil, nil
	r.Unchecked = map[string]string{"told": "<b>no such report"}
	all := []*judge.Result{r}
	for want, write := range map[string]func(io.Writer) error{
		"<code>told</code> not checked: &lt;b&gt;no such report": func(w io.Writer) error { return Page(w, r, h) },
		"<code>cache/told</code> not checked in 1 run":           func(w io.Writer) error { return Index(w, all, nil, ".") },
		"1 of 2 had evidence. Not checked: told.":                func(w io.Writer) error { return JUnit(w, all) },
		"not checked: told":                                      func(w io.Writer) error { return Markdown(w, all) },
	} {
		var b bytes.Buffer
		require.NoError(t, write(&b))
		assert.Contains(t, b.String(), want)
		assert.NotContains(t, b.String(), "Every invariant held")
	}
}
