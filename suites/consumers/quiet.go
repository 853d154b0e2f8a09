package consumers

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/suites/internal/faults"
)

// final reports whether the system has had long enough to change a view.
func (d *driver) final(s *stillness) bool {
	switch {
	case slices.ContainsFunc(s.view.Answers, answer.unavailable): // Beats say nothing of the gateway's progress.
		return s.stood() >= d.longPatience()
	case len(s.beats) >= s.stretch(max(d.patienceBeats, d.calmBeats+1)):
		return s.stood() >= d.patience
	default: // Nobody leads, which may be right until the lease runs out, or the leader makes no pass.
		return s.stood() >= d.longPatience()+s.last.lease
	}
}

// settle records the view once it is right or final.
func (d *driver) settle(ctx context.Context, _ Settle) error {
	if faults.Outage(d.world) {
		return nil
	}
	recovering, briefly := d.recovering(), d.world.Now()+d.world.Timing("settle-under-fault")
	var counts bool
	s, err := d.watch(ctx, "quiet", func(s *stillness) bool {
		// A fault that is armed can fire during the wait, so this is asked at each look.
		excused := s.view.excusedBy(d.world.InForce(), d.leader(s))
		switch {
		case !s.looked:
			counts = false
		case s.view.right(): // The controller may not yet have had its say on it since the last fault.
			counts = !recovering || len(s.beats) > 0 || d.final(s)
		default:
			counts = !excused && (d.final(s) || d.alreadyJudged(s.view))
		}
		return counts || excused && d.world.Now() > briefly
	})
	if errors.Is(err, harness.ErrUnmet) && s.looked && s.view.right() {
		counts, err = true, nil
	}
	if err != nil || !counts {
		return err
	}
	return d.record(s, quiet{})
}

// awaitCalm records the last view, once it is final or has been right for a while with no write.
func (d *driver) awaitCalm(ctx context.Context) (view, error) {
	s, err := d.watch(ctx, "quiet", func(s *stillness) bool {
		return s.looked && (d.final(s) || s.view.right() && d.idle(s))
	})
	switch {
	case err == nil:
		return s.view, d.record(s, quiet{Audit: true, Calm: d.calmSince(s)})
	case errors.Is(err, harness.ErrUnmet) && s.looked && s.view.right():
		return s.view, d.record(s, quiet{Audit: true})
	}
	return s.view, err
}

// record has a view judged, unless it is wrong because the target does not let the controller work.
func (d *driver) record(s *stillness, q quiet) error {
	if !s.view.right() {
		if err := lacksAccess(d.world.History()); err != nil {
			return err
		}
	}
	q.View, q.Since, q.Beats, q.Leader = s.view, s.since, len(s.beats), d.leader(s)
	d.world.Record(laneCluster, q)
	return nil
}

// calmSince returns when the stretch began in which the controller may write nothing, or 0 if the view is too young.
func (d *driver) calmSince(s *stillness) time.Duration {
	beats := s.stretch(d.calmBeats)
	if len(s.beats) <= beats || s.stood() < d.calm {
		return 0
	}
	return min(s.beats[len(s.beats)-1-beats], s.now-d.calm)
}

// idle reports whether the controller has written nothing through that stretch. The link's record can lag, but it is in
// order: once it shows the renewals, it would show any write among them.
func (d *driver) idle(s *stillness) bool {
	since := d.calmSince(s)
	if since == 0 {
		return false
	}
	h, renewals := d.world.History(), 0
	for _, r := range history.All[history.Request](h) {
		if r.At >= since && r.Value.Resource == leases && r.Value.Method != http.MethodGet {
			renewals++
		}
	}
	return (renewals >= s.stretch(d.calmBeats) || d.election.leases == nil) && len(writesSince(h, since)) == 0
}

// recovering reports whether no fault is in force, and one has ended since the last quiet that lasted for a beat.
func (d *driver) recovering() bool {
	h := d.world.History()
	var since time.Duration
	if last := latest(h, history.Never, func(q quiet) bool { return q.Beats > 0 }); len(last) > 0 {
		since = last[0].At
	}
	return len(d.world.InForce()) == 0 && slices.ContainsFunc(h.Faults(), func(f history.Span) bool {
		return f.Overlaps(since, d.world.Now())
	})
}

// alreadyJudged reports whether all that is wrong with a view was wrong at the last quiet, and so needs no second wait.
func (d *driver) alreadyJudged(v view) bool {
	all := quiets(d.world.History(), gateway)
	if len(all) == 0 {
		return false
	}
	last := all[len(all)-1].Value.View
	last.tie = d.tie
	known := last.flaws(allRules)
	return !slices.ContainsFunc(v.flaws(allRules), func(f flaw) bool {
		return !slices.ContainsFunc(known, func(k flaw) bool { return k.summary == f.summary })
	})
}

func (d *driver) awaitVerdict(ctx context.Context, a AwaitVerdict) error {
	who := refTo(a.Namespace, a.Name)
	s, err := d.watch(ctx, "a verdict on "+who.String(), func(s *stillness) bool {
		return s.looked && (s.view.lacksVerdict(who) == "" || d.final(s) || d.allPaused())
	})
	if missing := s.view.lacksVerdict(who); err == nil && missing != "" {
		if err := lacksAccess(d.world.History()); err != nil {
			missing += ", and " + err.Error()
		}
		return fmt.Errorf("%w for a verdict on %s: after %s, %s", harness.ErrUnmet, who, s, missing)
	}
	return err
}

// allPaused reports whether no replica is left to take over, as when the target has only one.
func (d *driver) allPaused() bool {
	inForce := d.world.InForce()
	return !slices.ContainsFunc(d.world.Nodes(roleController), func(n harness.Node) bool {
		return !slices.ContainsFunc(inForce, func(f history.Span) bool {
			return harness.Has(f, step.Freezes) && f.Node == n.Name()
		})
	})
}

// lacksVerdict says what await-verdict still waits for, or "".
func (v view) lacksVerdict(who ref) string {
	c, found := v.consumer(who)
	if !found {
		return "there is no such consumer"
	}
	if c.Verdict == "" {
		return c.String()
	}
	for _, a := range v.Answers {
		if c.Verdict == accepted && slices.Contains(c.Credentials, a.Credential) && a.Status != http.StatusOK {
			return a.String()
		}
	}
	return ""
}
