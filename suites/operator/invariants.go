package operator

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

// maxDetails is how many differing fields of one object are printed.
const maxDetails = 12

func sameEndState(h *history.History) (j harness.Judgement) {
	baselines := history.All[baseline](h)
	// The end comes first, since what is wrong there is wrong for ever.
	for _, s := range slices.Backward(history.All[state](h)) {
		usual := statesAt(baselines, s.Value.Settle)
		e := expect(usual)
		// An operator that was still at work is caught at no particular point.
		if e == nil || (s.Value.Restless == nil) != (usual[0].Restless == nil) {
			continue
		}
		differences, compared := e.differences(s.Value)
		j.Evidence += compared
		for _, d := range differences {
			proof := []history.Event{s.Event}
			for i, detail := range d.details[:min(len(d.details), maxDetails+1)] {
				if i == maxDetails {
					detail = fmt.Sprintf("and %d more", len(d.details)-i)
				}
				proof = append(proof, s.Event)
				proof[len(proof)-1].Text = detail
			}
			j.Violatef(proof, "%s, %s", s.Value.when(), d.summary)
		}
	}
	for _, l := range history.All[letdown](h) {
		j.Violatef([]history.Event{l.Event}, "the operator came to rest during the wait for %s, which is met with no fault", l.Value.For)
	}
	return j
}

func noExtraDestruction(h *history.History) (j harness.Judgement) {
	baselines, lives := history.All[baseline](h), history.All[life](h)
	reported := map[id]bool{}
	for _, s := range history.All[state](h) {
		e := expect(statesAt(baselines, s.Value.Settle))
		if e == nil {
			continue
		}
		extra, kept := e.extraLosses(s.Value)
		j.Evidence += kept
		for _, name := range sortedIDs(extra) {
			if reported[name] {
				continue
			}
			reported[name] = true
			var proof []history.Event
			for _, l := range lives {
				if slices.ContainsFunc(extra[name], func(loss life) bool { return loss.At == l.At }) {
					proof = append(proof, l.Event)
				}
			}
			j.Violatef(append(last(proof, 3), s.Event), "%s was deleted where the run with no fault kept it", name)
		}
	}
	return j
}

func last[T any](list []T, n int) []T { return slices.Clip(list[max(len(list)-n, 0):]) }

// endlessWrites tells an operator that goes on writing from one whose last writes came late.
const endlessWrites = 3

func writesCease(h *history.History) (j harness.Judgement) {
	requests := history.All[history.Request](h)
	for _, s := range history.All[state](h) {
		// Any request at all shows that the link would have seen a write.
		j.Evidence += min(len(requests), 1)
		r := s.Value.Restless
		if r == nil {
			continue
		}
		var writes []history.Event
		for _, q := range requests {
			if q.At >= r.Since && q.At <= s.At && isWrite(q.Value) && objectOf(q.Value) == r.Object {
				writes = append(writes, q.Event)
			}
		}
		if len(writes) >= endlessWrites {
			j.Violatef(append(last(writes, endlessWrites), s.Event),
				"the operator wrote %s %d times in %.1fs with no edit, and had not stopped", r.Object, len(writes), (s.At - r.Since).Seconds())
			break
		}
	}
	return j
}

func deletionsFinish(h *history.History) (j harness.Judgement) {
	for _, s := range history.All[state](h) {
		if s.Value.Settle != 0 {
			continue
		}
		for _, l := range s.Value.Lives {
			if l.Ended {
				j.Evidence++
			}
		}
		for _, o := range s.Value.Objects {
			if len(o.Awaits) > 0 {
				j.Violatef([]history.Event{s.Event}, "%s was deleted, and still waits for the finalizer %s", o.ID, strings.Join(o.Awaits, ", "))
			}
		}
	}
	return j
}

var (
	// These are the words of Go's runtime, of client-go and controller-runtime when they recover, and of Rust.
	panicLine = regexp.MustCompile(`^(panic|fatal error): |Observed a panic|^thread '.*panicked at `)
	// Some operators end so on purpose.
	lostElection = regexp.MustCompile(`(?i)leader ?election lost`)
	// A shell reports a signal as 128 and its number.
	deadlySignals = map[int]string{128 + 4: "SIGILL", 128 + 6: "SIGABRT", 128 + 7: "SIGBUS", 128 + 11: "SIGSEGV"}
)

func noPanic(h *history.History) (j harness.Judgement) {
	j.Evidence = len(history.All[history.Start](h))
	for _, line := range history.All[history.Log](h) {
		if panicLine.MatchString(line.Text) && !lostElection.MatchString(line.Text) {
			// The line may hold a whole stack, and the rest is in the node's log.
			line.Text = fmt.Sprintf("%.300s", line.Text)
			j.Violatef([]history.Event{line.Event}, "%s panicked", line.Lane)
			break
		}
	}
	for _, exit := range history.All[history.Exit](h) {
		if signal, ok := deadlySignals[exit.Value.Status]; ok && !exit.Value.Forced {
			j.Violatef([]history.Event{exit.Event}, "%s died of %s", exit.Lane, signal)
			break
		}
	}
	return j
}
