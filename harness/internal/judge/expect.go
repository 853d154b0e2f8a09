package judge

import (
	"fmt"
	"slices"
	"strings"
)

// An Expectation is what verify wants of a run. The zero value wants it to hold.
type Expectation struct {
	Violates   []string `json:"violates,omitempty"`
	MayViolate []string `json:"mayViolate,omitempty"`
}

// compare marks a result as expected or as a mismatch. A run that was in doubt
// and proved nothing against the fixture is left as neither.
func compare(r *Result) {
	r.Expected, r.Mismatch = false, ""
	expect := r.Expect
	if expect == nil {
		return
	}
	extra := without(r.New(), slices.Concat(expect.Violates, expect.MayViolate))
	missing := without(expect.Violates, slices.Concat(r.Violated, r.NotChecked()))
	switch {
	case len(extra) > 0 && len(expect.Violates) == 0:
		r.Mismatch = "it should hold, but violated " + strings.Join(extra, ", ")
	case len(extra) > 0:
		r.Mismatch = fmt.Sprintf("it violated %s, which the fixture does not list", strings.Join(extra, ", "))
	case r.Cause != "":
	case len(missing) == 0:
		r.Expected = true
	default:
		r.Mismatch = fmt.Sprintf("it should violate %s, but did not", strings.Join(missing, ", "))
	}
}

func without(names, drop []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(drop, name) })
}
