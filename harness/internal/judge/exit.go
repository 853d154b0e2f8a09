package judge

// The exit codes of the command line.
const (
	ExitHeld         = 0
	ExitViolated     = 1
	ExitUsage        = 2
	ExitInconclusive = 3
)

// Code returns the exit code that this run alone calls for. A skipped run calls for none.
func (r *Result) Code() int {
	switch {
	case r.Expected || r.Verdict == Skipped:
		return ExitHeld
	case r.Mismatch != "":
		return ExitViolated
	case len(r.New()) > 0 && r.Expect == nil:
		return ExitViolated
	case r.Cause != "":
		return ExitInconclusive
	default:
		return ExitHeld
	}
}

// ExitCode sums up runs: a violation outranks an inconclusive run, and runs that
// were all skipped showed nothing.
func ExitCode(results []*Result) int {
	code, ran := ExitHeld, false
	for _, r := range results {
		if r.Code() == ExitViolated {
			return ExitViolated
		}
		code = max(code, r.Code())
		ran = ran || r.Verdict != Skipped
	}
	if !ran {
		return ExitInconclusive
	}
	return code
}

// Doubtful counts the runs that call for exit code 3.
func Doubtful(results []*Result) (n int) {
	for _, r := range results {
		if r.Code() == ExitInconclusive {
			n++
		}
	}
	return n
}

// ExitCodeTolerating is ExitCode, but lets a percentage of the runs be inconclusive.
func ExitCodeTolerating(results []*Result, percent float64) int {
	code, n := ExitCode(results), Doubtful(results)
	if code == ExitInconclusive && 0 < n && float64(n)*100 <= percent*float64(len(results)) {
		return ExitHeld
	}
	return code
}
