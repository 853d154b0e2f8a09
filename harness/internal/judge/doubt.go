package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

// doubt returns the first reason not to call a run held that went through, or "".
func doubt(r *Result, h *history.History, faults []history.Span) string {
	if !r.Generated {
		if cause := unproven(r, faults); cause != "" {
			return cause
		}
	}
	if len(r.Violated) > 0 {
		return ""
	}
	return cmp.Or(nothingChecked(r), noWaitMet(h))
}

// broken says what went wrong with the run itself.
func broken(r *Result, h *history.History) string {
	// Waits run out as a matter of course for a node that is to blame for not coming back.
	blamed := slices.Contains(r.Violated, Recovers.Name)
	for _, e := range history.All[history.Recovery](h) {
		if e.Value.Failure != "" && !blamed {
			return fmt.Sprintf("at the end, %s does not %s: %s", e.Lane, e.Value.Work, e.Value.Failure)
		}
	}
	for _, p := range history.All[history.Problem](h) {
		if !p.Value.Unmet || !r.Generated && !blamed {
			return p.Value.Cause
		}
	}
	if len(history.All[history.End](h)) == 0 {
		return "the history was cut short before the run ended"
	}
	if err := h.Err(); err != nil {
		return "the history is damaged: " + err.Error()
	}
	return ""
}

// unproven says which part of a fixture did not come about.
func unproven(r *Result, faults []history.Span) string {
	for _, f := range faults {
		if !f.Bit {
			return fmt.Sprintf("the %s on %s at %.3fs did not bite", f.Verb, f.Event.Lane, f.Event.At.Seconds())
		}
	}
	for _, name := range without(r.Named, r.NotChecked()) {
		if r.Evidence[name] == 0 {
			return fmt.Sprintf("the invariant %s had no evidence", name)
		}
	}
	return ""
}

func nothingChecked(r *Result) string {
	if r.Checked() {
		return ""
	}
	return "no invariant had anything to check"
}

// Checked reports whether some invariant had evidence. That a node is up again
// is not enough for a generated run, since a program that does nothing passes that too.
func (r *Result) Checked() bool {
	for name, n := range r.Evidence {
		if n > 0 && (name != Recovers.Name || !r.Generated) {
			return true
		}
	}
	return false
}

// noWaitMet doubts a run in which the system did none of the work that was waited for. A wait
// is a step of the suite's whose verb starts with "await", or whose verb ran out somewhere.
func noWaitMet(h *history.History) string {
	steps, problems := history.All[history.Step](h), history.All[history.Problem](h)
	met, ranOut, first := map[string]bool{}, map[string]bool{}, ""
	for i, s := range steps {
		verb := s.Value.Verb
		if verb == (step.AwaitHit{}).Verb() || verb == (step.AwaitReady{}).Verb() {
			continue
		}
		if p := slices.IndexFunc(problems, func(p history.Entry[history.Problem]) bool {
			return s.At < p.At && (i+1 == len(steps) || p.At <= steps[i+1].At)
		}); p >= 0 {
			ranOut[verb], first = true, cmp.Or(first, problems[p].Value.Cause)
		} else {
			met[verb] = true
		}
	}
	for verb := range met {
		if ranOut[verb] || strings.HasPrefix(verb, "await") {
			return ""
		}
	}
	if first == "" {
		return ""
	}
	return "none of its waits was met; the first was " + first
}
