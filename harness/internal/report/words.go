// Package report draws judged runs: a page for one, and an index, JUnit XML and
// Markdown for many. It needs no world, and whatever a run holds stays text.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/plain"
)

// A standing is what a run means to its reader, the most pressing first. It
// agrees with the exit code.
type standing int

const (
	failed standing = iota
	doubtful
	known
	passed
	skipped
)

func (s standing) String() string {
	return [...]string{"failed", "inconclusive", "known", "passed", "skipped"}[s]
}

func standingOf(r *judge.Result) standing {
	switch {
	case r.Code() == judge.ExitViolated:
		return failed
	case r.Code() == judge.ExitInconclusive:
		return doubtful
	case r.Verdict == judge.Skipped:
		return skipped
	case r.Verdict == judge.Violated && !r.Expected:
		return known
	default:
		return passed
	}
}

// label is the verdict in a word or few.
func label(r *judge.Result) string {
	switch {
	case r.Mismatch != "":
		return "not as expected"
	case r.Expected && r.Verdict == judge.Violated:
		return "violated as expected"
	case standingOf(r) == doubtful:
		return "inconclusive"
	case standingOf(r) == known:
		return "known violation"
	default:
		return string(r.Verdict)
	}
}

// sentence is the verdict on one line.
func sentence(r *judge.Result) string {
	cause, _, _ := strings.Cut(r.Cause, "\n")
	cause = strings.TrimRight(cause, ".:")
	switch {
	case r.Mismatch != "":
		return "This run did not go as its fixture says: " + r.Mismatch + "."
	case r.Verdict == judge.Skipped:
		return "This run was skipped: " + cause + "."
	case standingOf(r) == doubtful:
		return "This run is inconclusive: " + cause + "."
	case r.Verdict != judge.Violated:
		return heldSentence(r)
	}
	text := "This run violated " + enumerate(r.Violated)
	switch {
	case r.Expected:
		text += ", as its fixture says it should"
	case len(r.New()) == 0:
		text += ", which the target lists as known"
	}
	return text + "."
}

func heldSentence(r *judge.Result) string {
	checked := 0
	for _, n := range r.Evidence {
		if n > 0 {
			checked++
		}
	}
	if len(r.Unchecked) > 0 {
		return fmt.Sprintf("No invariant was violated; %d of %d had evidence. Not checked: %s.",
			checked, len(r.Evidence)+len(r.Unchecked), enumerate(r.NotChecked()))
	}
	if checked == len(r.Evidence) {
		return "Every invariant held."
	}
	return fmt.Sprintf("No invariant was violated; %d of %d had evidence.", checked, len(r.Evidence))
}

func enumerate(names []string) string {
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}

// title tells the runs of one fixture apart by their defects.
func title(r *judge.Result) string {
	if len(r.Defects) == 0 {
		return r.Fixture
	}
	return r.Fixture + " with " + strings.Join(r.Defects, ", ")
}

func clock(at time.Duration) string { return fmt.Sprintf("%.3fs", at.Seconds()) }

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// evidence is a run's findings, cause and command as lines of plain text.
func evidence(r *judge.Result) string {
	var b strings.Builder
	line := func(format string, args ...any) { b.WriteString(plain.Line(fmt.Sprintf(format, args...)) + "\n") }
	for _, f := range r.Findings {
		signature := cmp.Or(f.Signature, f.Invariant)
		line("%s: %s", signature, f.Summary)
		if reason := r.Reason(signature); reason != "" {
			line("  known: %s", reason)
		}
		for _, e := range f.Proof {
			line("  %s  %s", clock(e.At), e.Text)
		}
	}
	for _, name := range r.NotChecked() {
		line("%s: not checked: %s", name, r.Unchecked[name])
	}
	for _, part := range [][2]string{{"cause", r.Cause}, {"run", r.Dir}, {"again", r.Again}} {
		name := part[0]
		for text := range strings.Lines(part[1]) {
			line("%-6s %s", name, strings.TrimSuffix(text, "\n"))
			name = ""
		}
	}
	return b.String()
}

// byStanding returns the runs with findings first, and otherwise in their order.
func byStanding(results []*judge.Result) []*judge.Result {
	return slices.SortedStableFunc(slices.Values(results), func(a, b *judge.Result) int {
		return cmp.Compare(standingOf(a), standingOf(b))
	})
}

// total counts the runs by their standing, as in "3 runs: 1 failed, 2 passed".
func total(results []*judge.Result) string {
	var counts [skipped + 1]int
	for _, r := range results {
		counts[standingOf(r)]++
	}
	var parts []string
	for s, n := range counts {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, standing(s)))
		}
	}
	if len(parts) == 0 {
		return "No runs"
	}
	return count(len(results), "run") + ": " + strings.Join(parts, ", ")
}
