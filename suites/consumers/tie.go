package consumers

import (
	"maps"
	"slices"

	"github.com/aftershock/aftershock/harness/history"
)

// A tie is the target's rule for who gets a key that several consumers claim.
type tie string

const (
	// Whoever has the key keeps it. A run whose settings name no rule is judged so too.
	tieHolder tie = "holder"
	// The consumer that was created first gets it, or any of those that were created within that second.
	tieOldest tie = "oldest"
	// All of them are rejected.
	tieNobody tie = "nobody"
)

func tieOf(h *history.History) tie { return tie(h.Settings["tie"]) }

// wronged reports whether a valid rival's claim means that a holder should not have been accepted.
func (t tie) wronged(rival, holder consumer, cs claims) bool {
	// A consumer gets all its keys or none, so one that rightly lost another key has no title to this one.
	lost := func(cr credential) bool {
		holders, _ := cs.claimants(cr)
		return slices.ContainsFunc(holders, func(c consumer) bool { return c.Created <= rival.Created })
	}
	return t == tieNobody ||
		t == tieOldest && rival.Created < holder.Created && !slices.ContainsFunc(rival.Credentials, lost)
}

// blocks reports whether one consumer's claim is a reason to reject another's for the same key.
func (t tie) blocks(c consumer) bool { return c.Verdict == accepted || t == tieNobody && !c.Invalid }

// mayEvict reports whether a rival's claim may rightly cost a holder the key. A name may have stood for consumers of
// several ages, and the doubt goes to the controller.
func (t tie) mayEvict(rival, holder claim, ages map[claim][]int64) bool {
	if t == tieOldest {
		return ages[rival] == nil || ages[holder] == nil || slices.Min(ages[rival]) <= slices.Max(ages[holder])
	}
	return t == tieNobody
}

// securedEdits returns the edits as holder-keeps-key must see them: for as long as a rival may evict it, a consumer
// counts as one that is invalid, and so is owed nothing.
func (t tie) securedEdits(known *facts) (secured []history.Entry[edit]) {
	ages := known.ages()
	current, claimants := map[ref]edit{}, map[credential]map[ref]bool{}
	contested := func(e edit) bool {
		return slices.ContainsFunc(e.Credentials, func(cr credential) bool {
			return slices.ContainsFunc(slices.Collect(maps.Keys(claimants[cr])), func(rival ref) bool {
				return rival != e.Consumer && !current[rival].Invalid &&
					t.mayEvict(claim{rival, cr}, claim{e.Consumer, cr}, ages)
			})
		})
	}
	for _, e := range known.edits {
		who := e.Value.Consumer
		affected := map[ref]bool{who: true}
		for _, cr := range current[who].Credentials {
			maps.Copy(affected, claimants[cr])
			delete(claimants[cr], who)
		}
		current[who] = e.Value
		for _, cr := range e.Value.Credentials {
			if claimants[cr] == nil {
				claimants[cr] = map[ref]bool{}
			}
			claimants[cr][who] = true
			maps.Copy(affected, claimants[cr])
		}
		for _, r := range slices.SortedFunc(maps.Keys(affected), ref.compare) {
			e.Value = current[r]
			e.Value.Invalid = e.Value.Invalid || contested(e.Value)
			secured = append(secured, e)
		}
	}
	return secured
}

// ages returns the creation times that were seen with each claim.
func (known *facts) ages() map[claim][]int64 {
	ages := map[claim][]int64{}
	for who, states := range known.statesOf {
		for _, s := range states {
			for _, cr := range s.Value.Credentials {
				if c := (claim{who, cr}); !slices.Contains(ages[c], s.Value.Created) {
					ages[c] = append(ages[c], s.Value.Created)
				}
			}
		}
	}
	return ages
}
