package consumers

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

// A flaw is one thing wrong with a view, and the parts of the view that show it.
type flaw struct {
	// kind is for the signature.
	kind      string
	summary   string
	consumers []consumer
	answers   []answer
}

// A rule judges one view, and counts the things that it checked.
type rule func(view) (checked int, flaws []flaw)

var (
	statusRules = []rule{secondConsumerRejected, noFalseConflict}
	allRules    = []rule{secondConsumerRejected, noFalseConflict, statusMatchesGateway}
)

func (v view) flaws(rules []rule) (all []flaw) {
	for _, r := range rules {
		_, flaws := r(v)
		all = append(all, flaws...)
	}
	return all
}

// right reports whether the system has nothing left to do.
func (v view) right() bool { return len(v.flaws(allRules)) == 0 }

// kindOfVerdict is the kind of a flaw in which a valid consumer shows what it should not.
func kindOfVerdict(c consumer) string {
	switch c.Verdict {
	case "":
		return "no verdict"
	case conflict:
		return "conflict with nobody"
	}
	return "wrong reason"
}

// claimants returns the consumers with a credential that are accepted, and the valid ones that are not.
func (v view) claimants(cr credential) (holders, rivals []consumer) {
	for _, c := range v.Consumers {
		switch {
		case !slices.Contains(c.Credentials, cr):
		case c.Verdict == accepted:
			holders = append(holders, c)
		case !c.Invalid:
			rivals = append(rivals, c)
		}
	}
	return holders, rivals
}

func secondConsumerRejected(v view) (checked int, flaws []flaw) {
	for _, a := range v.Answers {
		holders, rivals := v.claimants(a.Credential)
		if len(holders) == 0 {
			continue
		}
		checked++
		for _, second := range holders[1:] {
			flaws = append(flaws, flaw{
				kind:      "both accepted",
				summary:   fmt.Sprintf("%s and %s are both accepted with the %s", holders[0].Ref, second.Ref, a.Credential),
				consumers: []consumer{holders[0], second},
			})
		}
		for _, rival := range rivals {
			if rival.Verdict != conflict {
				flaws = append(flaws, flaw{
					kind: kindOfVerdict(rival),
					summary: fmt.Sprintf("%s shares the %s with %s, but %s where it should show Conflict",
						rival.Ref, a.Credential, holders[0].Ref, rival.standing()),
					consumers: []consumer{holders[0], rival},
				})
			}
		}
	}
	return checked, flaws
}

func noFalseConflict(v view) (checked int, flaws []flaw) {
	for _, c := range v.Consumers {
		if c.Invalid && c.Verdict != conflict {
			continue
		}
		checked++
		blocked := slices.ContainsFunc(v.Consumers, func(o consumer) bool { return o.Verdict == accepted && c.collidesWith(o) })
		if c.Verdict != accepted && !blocked {
			flaws = append(flaws, flaw{
				kind:      kindOfVerdict(c),
				summary:   fmt.Sprintf("%s collides with no accepted consumer, but %s", c.Ref, c.standing()),
				consumers: []consumer{c},
			})
		}
	}
	return checked, flaws
}

func statusMatchesGateway(v view) (checked int, flaws []flaw) {
	for _, a := range v.Answers {
		if a.Credential != unissued {
			checked++
		}
		holders, rivals := v.claimants(a.Credential)
		if len(holders) == 0 && a.Status != http.StatusUnauthorized {
			summary := fmt.Sprintf("the %s, though no accepted consumer has it", a)
			flaws = append(flaws, flaw{kindOfAnswer(a, v.kindOfSurplus(a)), summary, rivals, []answer{a}})
		}
		for _, holder := range holders {
			if !a.serves(holder.Ref) {
				summary := fmt.Sprintf("%s is accepted, but its %s", holder.Ref, a)
				kind := kindOfAnswer(a, "served as another")
				flaws = append(flaws, flaw{kind, summary, []consumer{holder}, []answer{a}})
			}
		}
	}
	return checked, flaws
}

// kindOfAnswer is the kind of a wrong answer, given what it is if the key was let in.
func kindOfAnswer(a answer, ifServed string) string {
	switch {
	case a.unavailable():
		return "gateway unavailable"
	case a.Status != http.StatusOK:
		return "key refused"
	}
	return ifServed
}

// kindOfSurplus tells a key that its consumer has given up from one that it still asks for.
func (v view) kindOfSurplus(a answer) string {
	if c, _ := v.consumer(ref{a.Credential.Namespace, a.Name}); slices.Contains(c.Credentials, a.Credential) {
		return "served though not accepted"
	}
	return "revoked key served"
}

// onceQuiet makes an invariant of a rule. A flaw that lasts through several quiets is reported once.
func onceQuiet(r rule, judged part) func(*history.History) harness.Judgement {
	return func(h *history.History) (j harness.Judgement) {
		for _, q := range quiets(h, judged) {
			checked, flaws := r(q.Value.View)
			j.Evidence += checked
			for _, f := range flaws {
				report(&j, h, q, f)
			}
		}
		return j
	}
}

// report adds a flaw, proved by the given events, by those at which each of its
// parts was last seen to change, and by the quiet.
func report(j *harness.Judgement, h *history.History, q history.Entry[quiet], f flaw, proof ...history.Event) {
	if slices.ContainsFunc(j.Violations, func(v harness.Violation) bool { return v.Summary == f.summary }) {
		return
	}
	for _, c := range f.consumers {
		proof = append(proof, latest(h, q.At, c.equal)...)
	}
	for _, a := range f.answers {
		proof = append(proof, latest(h, q.At, func(o answer) bool { return o == a })...)
		// A consumer that is served though it is gone has only its deletion to show.
		served := ref{a.Credential.Namespace, a.Name}
		if !slices.ContainsFunc(q.Value.View.Consumers, func(c consumer) bool { return c.Ref == served }) {
			proof = append(proof, latest(h, q.At, func(e edit) bool { return e.Delete && !e.Failed && e.Consumer == served })...)
		}
	}
	slices.SortStableFunc(proof, func(a, b history.Event) int { return cmp.Compare(a.At, b.At) })
	proof = slices.CompactFunc(proof, func(a, b history.Event) bool { return a.At == b.At && a.Text == b.Text })
	j.ViolateAs(f.kind, append(proof, q.Event), "%s", f.summary)
}

// latest returns the last matching event up to a time, if there is one.
func latest[T history.Record](h *history.History, until time.Duration, match func(T) bool) []history.Event {
	for _, e := range slices.Backward(history.All[T](h)) {
		if e.At <= until && match(e.Value) {
			return []history.Event{e.Event}
		}
	}
	return nil
}
