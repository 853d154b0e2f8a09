package consumers

import (
	"net/http"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/suites/internal/faults"
)

// A claim is a consumer's wish for a credential.
type claim struct {
	holder     ref
	credential credential
}

// A tenure is a time for which a claim stood and the holder's credentials were left alone.
type tenure struct{ from, to time.Duration }

// holderKeepsKey checks that once the gateway has served a key as a consumer, it
// goes on doing so for the rest of that tenure.
func holderKeepsKey(h *history.History) (j harness.Judgement) {
	edits, answers := effectiveEdits(h), history.All[answer](h)
	var claims []claim
	for _, e := range edits {
		for _, cr := range e.Value.Credentials {
			if c := (claim{e.Value.Consumer, cr}); !slices.Contains(claims, c) {
				claims = append(claims, c)
				other := func(a history.Entry[answer]) bool { return a.Value.Credential != cr }
				c.judge(h, &j, c.tenures(edits), slices.DeleteFunc(slices.Clone(answers), other))
			}
		}
	}
	return j
}

func (c claim) tenures(edits []history.Entry[edit]) (all []tenure) {
	var last edit
	for _, e := range edits {
		same := e.Value.Invalid == last.Invalid && slices.Equal(e.Value.Credentials, last.Credentials)
		if e.Value.Consumer != c.holder || same {
			continue
		}
		if last = e.Value; len(all) > 0 {
			all[len(all)-1].to = min(all[len(all)-1].to, e.At)
		}
		if !last.Invalid && slices.Contains(last.Credentials, c.credential) {
			all = append(all, tenure{e.At, history.Never})
		}
	}
	return all
}

// judge follows the answers for a claim's credential through its tenures. A gateway that lags may serve one tenure
// during the next, and then rightly the gap between them. So a later tenure counts only once the gateway has shown the
// one before it and then that gap.
func (c claim) judge(h *history.History, j *harness.Judgement, tenures []tenure, answers []history.Entry[answer]) {
	serves := func(a history.Entry[answer]) bool { return a.Value.serves(c.holder) }
	var shown time.Duration
	for n, t := range tenures {
		first := slices.IndexFunc(answers, func(a history.Entry[answer]) bool {
			return serves(a) && a.At >= max(t.from, shown)
		})
		if first < 0 || answers[first].At >= t.to {
			return
		}
		j.Evidence++
		held := answers[first]
		undone := undoneAt(h, t.from, held.At)
		for i := first + 1; i < len(answers) && answers[i].At < min(t.to, undone); i++ {
			if a := answers[i]; !serves(a) && !downByFault(h, answers[i-1:]) {
				j.ViolateAs(c.kindOfLoss(h, a), []history.Event{held.Event, a.Event},
					"%s was not touched, yet its %s", c.holder, a.Value)
				return
			}
		}
		gap := slices.IndexFunc(answers, func(a history.Entry[answer]) bool {
			return a.At >= t.to && !serves(a) && !a.Value.unavailable()
		})
		if gap < 0 || n+1 == len(tenures) || undoneAt(h, 0, history.Never) != history.Never {
			return
		}
		shown = answers[gap].At
	}
}

// undoneAt returns when etcd was first taken back to before a key was served, after it had been claimed.
func undoneAt(h *history.History, claimed, served time.Duration) time.Duration {
	for _, f := range h.Faults() {
		snapshot := latest(h, f.From, func(s history.Step) bool { return s.Verb == step.SnapshotEtcd{}.Verb() })
		if harness.Has(f, step.RewindsCluster) && f.To >= claimed && (len(snapshot) == 0 || snapshot[0].At <= served) {
			return f.From
		}
	}
	return history.Never
}

// downByFault excuses the second of some answers if it is a 5xx or no reply, from a gateway that a fault restarted and
// that has not yet said yes or no to any key. No reply is also excused if the gateway did not exit, as a starved one
// may give none. One that stays so is judged once quiet.
func downByFault(h *history.History, answers []history.Entry[answer]) bool {
	a, until := answers[1], history.Never
	if len(answers) > 2 {
		until = answers[2].At
	}
	if !a.Value.unavailable() {
		return false
	}
	exited := slices.ContainsFunc(history.All[history.Exit](h), func(e history.Entry[history.Exit]) bool {
		return e.Lane == roleGateway && !e.Value.Forced && answers[0].At < e.At && e.At < until
	})
	decided := latest(h, a.At, func(b answer) bool {
		return b.Status == http.StatusOK || b.Status == http.StatusUnauthorized
	})
	return a.Value.Status == 0 && !exited || slices.ContainsFunc(faults.Bites(h), func(f history.Span) bool {
		return f.Node == roleGateway && harness.Has(f, step.Restarts) && f.From <= a.At && decided[0].At <= f.To
	})
}

func (c claim) kindOfLoss(h *history.History, a history.Entry[answer]) string {
	switch {
	case a.Value.unavailable():
		return "gateway unavailable"
	case a.Value.Status != http.StatusOK:
		return "key refused"
	}
	rival := ref{c.holder.Namespace, a.Value.Name}
	edited := latest(h, a.At, func(e edit) bool { return e.Consumer == rival && !e.Failed })
	// A rival that was rejected since its last edit did not get the key by that edit.
	rejected := latest(h, a.At, func(o consumer) bool { return o.Ref == rival && o.Verdict == conflict })
	if len(rejected) > 0 && len(edited) > 0 && rejected[0].At > edited[0].At {
		return "key taken by a rejected rival"
	}
	return "key taken by a new rival"
}
