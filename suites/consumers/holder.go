package consumers

import (
	"net/http"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/suites/internal/faults"
	"github.com/aftershock/aftershock/suites/internal/timeline"
)

// A claim is a consumer's wish for a credential.
type claim struct {
	holder     ref
	credential credential
}

// A tenure is a time for which a claim stood and the holder's credentials were left alone.
type tenure struct{ from, to time.Duration }

// upsets are what may cost a holder its key with nobody to blame.
type upsets struct {
	// exits are those of the gateway that no fault forced, and restarts those that one did.
	exits    []history.Entry[history.Exit]
	restarts timeline.Periods
	// restores are those of etcd. The event of each is that of its snapshot.
	restores []history.Span
}

func findUpsets(h *history.History) (u upsets) {
	u.exits = slices.DeleteFunc(history.All[history.Exit](h), func(e history.Entry[history.Exit]) bool {
		return e.Lane != roleGateway || e.Value.Forced
	})
	u.restarts = timeline.Of(faults.Bites(h), func(f history.Span) bool {
		return f.Node == roleGateway && harness.Has(f, step.Restarts)
	})
	snapshots := where(history.All[history.Step](h), func(s history.Step) bool {
		return s.Verb == step.SnapshotEtcd{}.Verb()
	})
	for _, f := range h.Faults() {
		if harness.Has(f, step.RewindsCluster) {
			snapshot, _ := timeline.Last(snapshots, f.From)
			f.Event = snapshot.Event
			u.restores = append(u.restores, f)
		}
	}
	return u
}

// holderKeepsKey checks that once the gateway has served a key as a consumer, it
// goes on doing so for the rest of that tenure.
func holderKeepsKey(h *history.History) (j harness.Judgement) {
	known, u := newFacts(h), findUpsets(h)
	order, tenures := findTenures(tieOf(h).securedEdits(known))
	for _, c := range order {
		c.judge(&j, tenures[c], known, u)
	}
	return j
}

// findTenures returns the claims that have any, in order of their first.
func findTenures(edits []history.Entry[edit]) (order []claim, tenures map[claim][]tenure) {
	tenures = map[claim][]tenure{}
	previous := map[ref]edit{}
	for _, e := range edits {
		holder := e.Value.Consumer
		last := previous[holder]
		if e.Value.Invalid == last.Invalid && slices.Equal(e.Value.Credentials, last.Credentials) {
			continue
		}
		previous[holder] = e.Value
		for _, cr := range last.Credentials {
			if all := tenures[claim{holder, cr}]; len(all) > 0 {
				all[len(all)-1].to = min(all[len(all)-1].to, e.At)
			}
		}
		for i, cr := range e.Value.Credentials {
			if c := (claim{holder, cr}); !e.Value.Invalid && !slices.Contains(e.Value.Credentials[:i], cr) {
				if tenures[c] == nil {
					order = append(order, c)
				}
				tenures[c] = append(tenures[c], tenure{e.At, history.Never})
			}
		}
	}
	return order, tenures
}

// judge follows the answers for a claim's credential through its tenures. A gateway that lags may serve one tenure
// during the next, and then rightly the gap between them. So a later tenure counts only once the gateway has shown the
// one before it and then that gap.
func (c claim) judge(j *harness.Judgement, tenures []tenure, known *facts, u upsets) {
	answers := known.answersTo[c.credential]
	var shown time.Duration
	for n, t := range tenures {
		served := timeline.From(known.repeats[servedAs(c.credential, c.holder)], max(t.from, shown))
		if len(served) == 0 || served[0].At >= t.to {
			return
		}
		j.Evidence++
		held := served[0]
		undone := u.undoneAt(t.from, held.At)
		for i := len(timeline.UpTo(answers, held.At)); i < len(answers) && answers[i].At < min(t.to, undone); i++ {
			if a := answers[i]; !a.Value.serves(c.holder) && !u.downByFault(known, answers[i-1:]) {
				j.ViolateAs(c.kindOfLoss(known, a), []history.Event{held.Event, a.Event},
					"%s was not touched, yet its %s", c.holder, a.Value)
				return
			}
		}
		later := timeline.From(answers, t.to)
		gap := slices.IndexFunc(later, func(a history.Entry[answer]) bool {
			return !a.Value.serves(c.holder) && !a.Value.unavailable()
		})
		if gap < 0 || n+1 == len(tenures) || u.undoneAt(0, history.Never) != history.Never {
			return
		}
		shown = later[gap].At
	}
}

// undoneAt returns when etcd was first taken back to before a key was served, after it had been claimed.
func (u upsets) undoneAt(claimed, served time.Duration) time.Duration {
	for _, f := range u.restores {
		if f.To >= claimed && f.Event.At <= served {
			return f.From
		}
	}
	return history.Never
}

// downByFault excuses the second of some answers if it is a 5xx or no reply, from a gateway that a fault restarted and
// that has not yet said yes or no to any key. No reply is also excused if the gateway did not exit, as a starved one
// may give none. One that stays so is judged once quiet.
func (u upsets) downByFault(known *facts, answers []history.Entry[answer]) bool {
	a, until := answers[1], history.Never
	if len(answers) > 2 {
		until = answers[2].At
	}
	if !a.Value.unavailable() {
		return false
	}
	exit, _ := timeline.Last(u.exits, until-1)
	decided, _ := timeline.Last(known.decisions, a.At)
	return a.Value.Status == 0 && exit.At <= answers[0].At || u.restarts.Overlap(decided.At, a.At)
}

func (c claim) kindOfLoss(known *facts, a history.Entry[answer]) string {
	switch {
	case a.Value.unavailable():
		return "gateway unavailable"
	case a.Value.Status != http.StatusOK:
		return "key refused"
	}
	rival := a.Value.holder()
	edited := lastEvent(known.editsOf[rival], a.At, nil)
	// A rival that was rejected since its last edit did not get the key by that edit.
	rejected := lastEvent(known.conflicts[rival], a.At, nil)
	if len(rejected) > 0 && len(edited) > 0 && rejected[0].At > edited[0].At {
		return "key taken by a rejected rival"
	}
	return "key taken by a new rival"
}
