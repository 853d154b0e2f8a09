// Package console says how runs went, on a terminal or in plain lines.
package console

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/plain"
	"github.com/aftershock/aftershock/harness/internal/rundir"
)

// Describe says how a run went. What passed takes one line; a failure gives the
// invariant, the observations that break it, and a command to run it again.
func Describe(r *judge.Result) string {
	var b strings.Builder
	line := func(format string, args ...any) { b.WriteString(plain.Line(fmt.Sprintf(format, args...)) + "\n") }

	head := fmt.Sprintf("%-8s  %s/%s", label(r), r.Suite, r.Fixture)
	if r.Verdict == judge.Skipped {
		line("%s  %s", head, r.Cause)
		return b.String()
	}
	head += fmt.Sprintf("  (%.1fs)", r.Seconds)
	if r.Expect != nil {
		head += "  " + outcome(r)
	}
	if len(r.Unchecked) > 0 {
		head += "  not checked: " + strings.Join(r.NotChecked(), ", ")
	}
	line("%s", head)
	if r.Expected || r.Verdict == judge.Held && r.Mismatch == "" {
		return b.String()
	}

	if r.Mismatch != "" {
		line("  %s", r.Mismatch)
	}
	for _, f := range r.Findings {
		signature := cmp.Or(f.Signature, f.Invariant)
		line("  %s: %s", signature, f.Summary)
		if reason := r.Reason(signature); reason != "" {
			line("    known: %s", reason)
		}
		for _, e := range f.Proof {
			line("    %.3fs  %s", e.At.Seconds(), e.Text)
		}
	}
	if r.Cause != "" {
		for i, text := range strings.Split(r.Cause, "\n") {
			if i == 0 {
				line("  cause   %s", text)
			} else {
				line("          %s", text)
			}
		}
	}
	if r.Dir != "" {
		line("  report  %s", filepath.Join(r.Dir, rundir.ReportFile))
	}
	if r.Again != "" {
		line("  again   %s", r.Again)
	}
	return b.String()
}

func label(r *judge.Result) string {
	switch {
	case r.Expected:
		return "ok"
	case r.Mismatch != "":
		return "WRONG"
	case r.Code() == judge.ExitInconclusive:
		return "INCONCLUSIVE"
	case r.Code() == judge.ExitViolated:
		return "VIOLATED"
	case r.Verdict == judge.Violated:
		return "known"
	default:
		return string(r.Verdict)
	}
}

// outcome tells the two runs of a verified fixture apart.
func outcome(r *judge.Result) string {
	with := "no defect"
	if len(r.Defects) > 0 {
		with = strings.Join(r.Defects, ", ")
	}
	return strings.TrimSpace(fmt.Sprintf("with %s: %s %s", with, r.Verdict, strings.Join(r.Violated, ", ")))
}

// Total counts the runs by how they went, in one line.
func Total(results []*judge.Result) string {
	counts := map[string]int{}
	for _, r := range results {
		counts[label(r)]++
	}
	var parts []string
	for _, l := range []string{"VIOLATED", "WRONG", "INCONCLUSIVE", "known", "held", "ok", "skipped"} {
		if counts[l] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[l], strings.ToLower(l)))
		}
	}
	return fmt.Sprintf("%d runs: %s", len(results), strings.Join(parts, ", "))
}
