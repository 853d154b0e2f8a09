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
