package consumers

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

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

// claims has the consumers of a view by their credentials.
type claims map[credential][]consumer

func (v view) claims() claims {
	all := claims{}
	for _, c := range v.Consumers {
		for i, cr := range c.Credentials {
			if !slices.Contains(c.Credentials[:i], cr) {
				all[cr] = append(all[cr], c)
			}
		}
	}
	return all
}

// claimants returns the consumers with a credential that are accepted, and the valid ones that are not.
func (cs claims) claimants(cr credential) (holders, rivals []consumer) {
	for _, c := range cs[cr] {
		switch {
		case c.Verdict == accepted:
			holders = append(holders, c)
		case !c.Invalid:
			rivals = append(rivals, c)
		}
	}
	return holders, rivals
}

func secondConsumerRejected(v view) (checked int, flaws []flaw) {
	claims := v.claims()
	for _, a := range v.Answers {
		holders, rivals := claims.claimants(a.Credential)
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
	held := map[credential]bool{}
	for _, c := range v.Consumers {
		for _, cr := range c.Credentials {
			held[cr] = held[cr] || c.Verdict == accepted
		}
	}
	for _, c := range v.Consumers {
		if c.Invalid && c.Verdict != conflict {
			continue
		}
		checked++
		blocked := slices.ContainsFunc(c.Credentials, func(cr credential) bool { return held[cr] })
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
	claims := v.claims()
	for _, a := range v.Answers {
		if a.Credential != unissued {
			checked++
		}
		holders, rivals := claims.claimants(a.Credential)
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
		known := newFacts(h)
		for _, q := range quiets(h, judged) {
			checked, flaws := r(q.Value.View)
			j.Evidence += checked
			for _, f := range flaws {
				known.report(&j, q, f)
			}
		}
		return j
	}
}

// report adds a flaw, proved by the given events, by those at which each of its
// parts was last seen to change, and by the quiet.
func (known *facts) report(j *harness.Judgement, q history.Entry[quiet], f flaw, proof ...history.Event) {
	if known.reported[f.summary] {
		return
	}
	known.reported[f.summary] = true
	for _, c := range f.consumers {
		proof = append(proof, lastEvent(known.statesOf[c.Ref], q.At, c.equal)...)
	}
	for _, a := range f.answers {
		proof = append(proof, lastEvent(known.repeats[a], q.At, nil)...)
		// A consumer that is served though it is gone has only its deletion to show.
		served := ref{a.Credential.Namespace, a.Name}
		if !slices.ContainsFunc(q.Value.View.Consumers, func(c consumer) bool { return c.Ref == served }) {
			proof = append(proof, lastEvent(known.deletions[served], q.At, nil)...)
		}
	}
	slices.SortStableFunc(proof, func(a, b history.Event) int { return cmp.Compare(a.At, b.At) })
	proof = slices.CompactFunc(proof, func(a, b history.Event) bool { return a.At == b.At && a.Text == b.Text })
	j.ViolateAs(f.kind, append(proof, q.Event), "%s", f.summary)
}
