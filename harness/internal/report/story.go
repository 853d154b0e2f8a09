package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/judge"
)

// A story names at most so many steps in a sentence, and so many faults. A shrunk fixture has fewer.
const maxToldSteps, maxToldFaults, maxToldArgs = 8, 4, 70

// story says in a few sentences what was done up to a violation, and what then went wrong.
func story(f judge.Finding, h *history.History) []string {
	until := history.Never
	if len(f.Proof) > 0 {
		until = slices.MaxFunc(f.Proof, func(a, b history.Event) int { return cmp.Compare(a.At, b.At) }).At
	}
	healing, healed := h.Began(history.Healing)
	if !healed {
		healing = history.Never
	}
	steps := slices.DeleteFunc(history.All[history.Step](h), func(s history.Entry[history.Step]) bool { return s.At > until })
	faults := slices.DeleteFunc(h.Faults(), func(s history.Span) bool { return !s.Bit || s.From > until })
	faultSteps := map[string]bool{"await-hit": true, "release": true, "heal": true, "resume": true, "free-disk": true}
	for _, s := range h.Faults() {
		faultSteps[s.Verb] = true
	}
	work := func(from, to time.Duration) (words []string) {
		for _, s := range steps {
			if from <= s.At && s.At <= to && !faultSteps[s.Value.Verb] && s.Value.Verb != "sleep" {
				words = append(words, stepInWords(s.Value))
			}
		}
		return words
	}

	var told []string
	if all := work(0, until); len(all) > 0 {
		told = append(told, "The scenario does "+some(all)+".")
	}
	if len(faults) == 0 {
		told = append(told, "It takes no fault.")
	} else if more := len(faults) - maxToldFaults; more > 0 {
		told, faults = append(told, fmt.Sprintf("It has %s before these.", count(more, "fault"))), faults[more:]
	}
	for _, s := range faults {
		text := fmt.Sprintf("In step %d comes", stepDuring(steps, s.Event.At))
		if s.Event.At > healing {
			text = "The audit makes"
		}
		text += fmt.Sprintf(" a %s of %s", s.Verb, cmp.Or(s.Link, s.Node, "the control plane"))
		if during := work(s.From, s.To); len(during) > 0 {
			text += ", which lasts over " + some(during)
		}
		told = append(told, text+".")
	}
	when := "By the end"
	if until < healing {
		when = fmt.Sprintf("Then, in step %d", stepDuring(steps, until))
	}
	return append(told, fmt.Sprintf("%s, %s fails: %s.", when, f.Invariant, strings.TrimRight(f.Summary, ".")))
}

func stepDuring(steps []history.Entry[history.Step], at time.Duration) (number int) {
	for _, s := range steps {
		if s.At <= at {
			number = s.Value.Number
		}
	}
	return number
}

func stepInWords(s history.Step) string {
	args := strings.TrimSuffix(strings.TrimPrefix(s.Args, "{"), "}")
	if args == "" {
		return s.Verb
	}
	return fmt.Sprintf("%s (%s)", s.Verb, clip(args, maxToldArgs))
}

// some enumerates the last few, which are nearest to what went wrong.
func some(words []string) string {
	if more := len(words) - maxToldSteps; more > 0 {
		return fmt.Sprintf("%s and then %s", count(more, "other step"), enumerate(words[more:]))
	}
	return enumerate(words)
}
