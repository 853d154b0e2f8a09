package consumers

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

// A flaw is one thing wrong with a view, and the parts of the view that show it. It is about the last of its consumers.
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

const noVerdict = "no verdict"

// kindOfVerdict is the kind of a flaw in which a valid consumer shows what it should not.
func kindOfVerdict(c consumer) string {
	switch c.Verdict {
	case "":
		return noVerdict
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
		all := slices.Concat(holders, rivals)
		if len(holders) == 0 && (v.tie != tieNobody || len(rivals) < 2) {
			continue
		}
		checked++
		for i, c := range all {
			other := all[0]
			if i == 0 {
				other = all[len(all)-1]
			}
			f := flaw{consumers: []consumer{other, c}}
			switch {
			case c.Verdict == accepted && i > 0:
				f.kind = "both accepted"
				f.summary = fmt.Sprintf("%s and %s are both accepted with the %s", other.Ref, c.Ref, a.Credential)
			case c.Verdict != accepted && c.Verdict != conflict:
				f.kind = kindOfVerdict(c)
				f.summary = fmt.Sprintf("%s shares the %s with %s, but %s where it should show Conflict",
					c.Ref, a.Credential, other.Ref, c.standing())
			case c.Verdict == conflict && other.Verdict == accepted && v.tie.wronged(c, other, claims):
				f.kind = "tie broken wrongly"
				f.summary = fmt.Sprintf("%s is accepted with the %s against %s, though the rule for a tie is %q",
					other.Ref, a.Credential, c.Ref, v.tie)
			default:
				continue
			}
			flaws = append(flaws, f)
		}
	}
	return checked, flaws
}

func noFalseConflict(v view) (checked int, flaws []flaw) {
	claims := v.claims()
	for _, c := range v.Consumers {
		if c.Invalid && c.Verdict != conflict {
			continue
		}
		checked++
		blocked := slices.ContainsFunc(c.Credentials, func(cr credential) bool {
			return slices.ContainsFunc(claims[cr], func(o consumer) bool { return o.Ref != c.Ref && v.tie.blocks(o) })
		})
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
		if a.Credential.Word != unissuedWord {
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
				if slices.ContainsFunc(v.Answers, func(old answer) bool { return old.serves(holder.Ref) && v.inherited(old) }) {
					kind = namesakeServed
				}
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

// namesakeServed is the kind both of an old key that works and of the new one that does not, for they are one mistake.
const namesakeServed = "key of a deleted namesake served"

// inherited reports whether an answer serves a consumer by a key that it never had: it has not been edited since its
// creation, so the key is that of an earlier one with its name.
func (v view) inherited(a answer) bool {
	c, _ := v.consumer(a.holder())
	return c.Generation == 1 && !slices.Contains(c.Credentials, a.Credential)
}

// kindOfSurplus says how it comes that a key is served which no accepted consumer has.
func (v view) kindOfSurplus(a answer) string {
	c, _ := v.consumer(a.holder())
	neighbour := func(o consumer) bool { return o.Ref.Namespace == c.Ref.Namespace && o.Verdict == accepted }
	switch {
	case slices.Contains(c.Credentials, a.Credential):
		return "served though not accepted"
	case v.inherited(a):
		return namesakeServed
	case c.Ref.Name != "" && a.Credential.Namespace != "" && !slices.ContainsFunc(v.Consumers, neighbour):
		return "last key of a namespace served"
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
	if f.kind == noVerdict && known.hadVerdict(f.consumers[len(f.consumers)-1], q.At) {
		f.kind = "verdict withdrawn"
	}
	for _, c := range f.consumers {
		proof = append(proof, lastEvent(known.statesOf[c.Ref], q.At, c.equal)...)
	}
	for _, a := range f.answers {
		proof = append(proof, lastEvent(known.repeats[a], q.At, nil)...)
		// A consumer that is served though it is gone has only its deletion to show.
		served := a.holder()
		if !slices.ContainsFunc(q.Value.View.Consumers, func(c consumer) bool { return c.Ref == served }) {
			proof = append(proof, lastEvent(known.deletions[served], q.At, nil)...)
		}
	}
	slices.SortStableFunc(proof, func(a, b history.Event) int { return cmp.Compare(a.At, b.At) })
	proof = slices.CompactFunc(proof, func(a, b history.Event) bool { return a.At == b.At && a.Text == b.Text })
	j.ViolateAs(f.kind, append(proof, q.Event), "%s", f.summary)
}
