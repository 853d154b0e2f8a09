package triage

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aftershock/aftershock/harness/internal/judge"
)

// Summary says what the search found, and how hard it looked.
func (s Search) Summary() []string {
	if len(s.Results) == 0 {
		return nil
	}
	findings := s.Findings()
	seen := slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Age == Gone })
	head := fmt.Sprintf("%s: %d runs, %d inconclusive, %d findings", s.Suite, len(s.Results), judge.Doubtful(s.Results), len(seen))
	return slices.Concat([]string{head}, s.effort(), Describe(findings), Acceptance(findings))
}

// Describe gives the lines that tell of findings.
func Describe(findings []Finding) (lines []string) {
	for _, f := range findings {
		lines = append(lines, fmt.Sprintf("  %-10s %s", "finding", f.Signature), fmt.Sprintf("  %-10s %s", "", f.Standing()))
		if f.Fixture.Path != "" {
			lines = append(lines, fmt.Sprintf("  %-10s %s: %s", "", f.Fixture.Path, f.Fixture.Size()))
		}
	}
	return lines
}

// Acceptance gives the lines to paste into a target file, so that the findings no longer fail the job.
func Acceptance(findings []Finding) (lines []string) {
	for _, f := range findings {
		if f.Red() {
			lines = append(lines, "  "+strconv.Quote(f.Signature)+": why it fails")
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return slices.Insert(lines, 0, "to accept a finding until it is fixed, put its line under known: in the target")
}

// Standing says in a line how a finding stands.
func (f Finding) Standing() string {
	var parts []string
	if f.Known {
		parts = append(parts, "known")
	}
	if f.Age != "" {
		parts = append(parts, string(f.Age))
	}
	switch {
	case len(f.Runs) > 0:
		parts = append(parts, fmt.Sprintf("in %d runs, such as %s", len(f.Runs), f.Runs[0].Fixture))
	case f.Passed == 0:
		parts = append(parts, "though no fixture was run to confirm that")
	case f.Known:
		parts = append(parts, fmt.Sprintf("and its fixture no longer fails in %d runs  <- TAKE IT OUT OF known", f.Passed))
	default:
		parts = append(parts, fmt.Sprintf("and its fixture no longer fails in %d runs", f.Passed))
	}
	return strings.Join(parts, ", ")
}

// Size says how long a fixture is, and how sure.
func (f Fixture) Size() string {
	if f.Runs == 0 {
		return fmt.Sprintf("%d steps, with no rate measured", f.Steps)
	}
	return fmt.Sprintf("%d steps, which failed %d times of %d", f.Steps, f.Failed, f.Runs)
}

func (s Search) effort() []string {
	faults, evidence, leftOut := map[string]judge.Tally{}, map[string]int{}, map[string]int{}
	unchecked := map[string]string{}
	for _, r := range s.Results {
		maps.Copy(unchecked, r.Unchecked)
		for verb, t := range r.Faults {
			faults[verb] = judge.Tally{Tried: faults[verb].Tried + t.Tried, Bit: faults[verb].Bit + t.Bit}
		}
		for name, n := range r.Evidence {
			evidence[name] += min(n, 1)
		}
		for why, n := range r.LeftOut {
			leftOut[why] += n
		}
	}
	lines := []string{fmt.Sprintf("  median     %d steps, and %d kinds of fault that bit",
		median(s.Results, func(r *judge.Result) int { return r.Steps }), median(s.Results, kindsThatBit))}
	callOut := func(n int, text string) string {
		if n == 0 {
			return "  <- " + text
		}
		return ""
	}
	for _, verb := range slices.Sorted(maps.Keys(faults)) {
		t := faults[verb]
		lines = append(lines, fmt.Sprintf("  fault      %-26s bit %d of %d times%s", verb, t.Bit, t.Tried, callOut(t.Bit, "NEVER BIT")))
	}
	for _, name := range slices.Sorted(maps.Keys(evidence)) {
		n := evidence[name]
		lines = append(lines, fmt.Sprintf("  invariant  %-26s had evidence in %d runs%s", name, n, callOut(n, "NEVER CHECKED")))
	}
	for _, name := range slices.Sorted(maps.Keys(unchecked)) {
		lines = append(lines, fmt.Sprintf("  invariant  %-26s not checked: %s", name, unchecked[name]))
	}
	lines = append(lines, DescribeLeftOut(leftOut)...)
	if idle := s.idle(); idle != "" {
		lines = append(lines, "  TESTED NOTHING: "+idle)
	}
	return lines
}

// DescribeLeftOut gives a line for each reason for which generated steps were not run.
func DescribeLeftOut(leftOut map[string]int) (lines []string) {
	for _, why := range slices.Sorted(maps.Keys(leftOut)) {
		lines = append(lines, fmt.Sprintf("  left out   %d steps: %s", leftOut[why], why))
	}
	return lines
}

// idle says why the runs together tested nothing, or "" if they did.
func (s Search) idle() string {
	sound := slices.DeleteFunc(slices.Clone(s.Results), func(r *judge.Result) bool { return r.Cause != "" })
	switch {
	case len(sound) == 0:
		return "no run reached a verdict"
	case !slices.ContainsFunc(sound, (*judge.Result).Checked):
		return "no invariant had anything to check"
	case !slices.ContainsFunc(sound, func(r *judge.Result) bool { return kindsThatBit(r) > 0 }) && s.triedFaults():
		return "no fault bit"
	}
	return ""
}

// triedFaults is false only for a generator that draws none.
func (s Search) triedFaults() bool {
	return slices.ContainsFunc(s.Results, func(r *judge.Result) bool { return len(r.Faults)+len(r.LeftOut) > 0 })
}

// ExitCode is that of a search, of whose runs a percentage may be inconclusive.
func (s Search) ExitCode(tolerated float64) int {
	if slices.ContainsFunc(s.Findings(), Finding.Red) {
		return judge.ExitViolated
	}
	if s.idle() != "" || float64(judge.Doubtful(s.Results))*100 > tolerated*float64(len(s.Results)) {
		return judge.ExitInconclusive
	}
	return judge.ExitHeld
}

// median takes the lower of two middle values.
func median(results []*judge.Result, of func(*judge.Result) int) int {
	values := make([]int, len(results))
	for i, r := range results {
		values[i] = of(r)
	}
	slices.Sort(values)
	return values[(len(values)-1)/2]
}

func kindsThatBit(r *judge.Result) (n int) {
	for _, t := range r.Faults {
		n += min(t.Bit, 1)
	}
	return n
}
