package explore

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness/internal/judge"
)

// Summary says what the runs of one suite found, and how hard they looked.
func Summary(results []*judge.Result) []string {
	if len(results) == 0 {
		return nil
	}
	faults, evidence := map[string]judge.Tally{}, map[string]int{}
	for _, r := range results {
		for verb, t := range r.Faults {
			faults[verb] = judge.Tally{Tried: faults[verb].Tried + t.Tried, Bit: faults[verb].Bit + t.Bit}
		}
		for name, n := range r.Evidence {
			evidence[name] += min(n, 1)
		}
	}
	groups := Groups(results)
	lines := []string{fmt.Sprintf("%s: %d runs, %d inconclusive, %d findings", results[0].Suite, len(results), Inconclusive(results), len(groups))}
	for _, g := range groups {
		lines = append(lines, fmt.Sprintf("  finding    %s in %d runs, such as %s", strings.Join(g.Invariants, ", "), len(g.Runs), g.Example().Fixture))
	}
	lines = append(lines, fmt.Sprintf("  median     %d steps, and %d kinds of fault that bit",
		median(results, func(r *judge.Result) int { return r.Steps }), median(results, kindsThatBit)))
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
		lines = append(lines, fmt.Sprintf("  invariant  %-26s had evidence in %d runs%s", name, evidence[name], callOut(evidence[name], "NEVER CHECKED")))
	}
	return lines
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

// Inconclusive counts the runs that call for exit code 3.
func Inconclusive(results []*judge.Result) int {
	n := 0
	for _, r := range results {
		if r.Code() == judge.ExitInconclusive {
			n++
		}
	}
	return n
}

// ExitCode is that of the runs, but lets a percentage of them be inconclusive.
func ExitCode(results []*judge.Result, tolerated float64) int {
	code, doubtful := judge.ExitCode(results), Inconclusive(results)
	if code == judge.ExitInconclusive && doubtful > 0 && float64(doubtful)*100 <= tolerated*float64(len(results)) {
		return judge.ExitHeld
	}
	return code
}
