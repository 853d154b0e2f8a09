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

// look takes one view. A missing lease is no error, only a lack of beats.
func (d *driver) look(ctx context.Context, s *stillness) error {
	b, err := d.election.beat(ctx)
	if err != nil {
		b = s.last
	}
	consumers, err := d.observer.list(ctx)
	answers := d.prober.round(ctx)
	if err == nil && slices.ContainsFunc(answers, func(a answer) bool { return a.Status == 0 }) {
		err = errors.New("the gateway does not reply")
	}
	if err != nil {
		// A look that the deadline cut short takes nothing from the one before it.
		s.looked = s.looked && ctx.Err() != nil
		return err
	}
	before := len(s.beats)
	s.observe(d.world.Now(), view{consumers, answers}, b)
	if d.gatewayStarting(answers) {
		s.beats = nil
	}
	if len(s.beats) <= before {
		return nil
	}
	h := d.world.History()
	s.forgive(h)
	if d.beatsPerList == 0 {
		return nil
	}
	leader, err := d.election.node(aliasLeader)
	s.vouch(h, leader, d.beatsPerList)
	return err
}

// gatewayStarting reports whether the gateway may still be fetching its first table. Beats
// show only the controller's progress, so it gets half the deadline from its start.
func (d *driver) gatewayStarting(answers []answer) bool {
	if len(d.world.InForce()) > 0 || !slices.ContainsFunc(answers, func(a answer) bool { return a.Status == http.StatusServiceUnavailable }) {
		return false
	}
	return slices.ContainsFunc(history.All[history.Start](d.world.History()), func(s history.Entry[history.Start]) bool {
		return s.Lane == roleGateway && d.world.Now()-s.At < d.deadline/2
	})
}

// bounds returns the beats that a right view must last at the audit, and those
// after which a wrong one is final. Both double once the API server has been
// restarted, for it then turns clients away for a second at a time while it
// fills its caches, and the lease may not be among them.
func (d *driver) bounds() (calm, patience int) {
	if slices.ContainsFunc(d.world.History().Faults(), faults.RestartsAPIServer) {
		return 2 * d.calmBeats, 2 * d.patienceBeats
	}
	return d.calmBeats, d.patienceBeats
}

func (d *driver) settle(ctx context.Context, _ Settle) error { return d.awaitQuiet(ctx, false) }

// awaitQuiet records the view once it is right or has stopped changing. At the
// audit a right view must also last, with no write, for the calm beats. In the
// first settle after a fault it must last for one, or it could be a view that the
// recovered controller has not yet had its say on.
func (d *driver) awaitQuiet(ctx context.Context, audit bool) error {
	calm, patience := d.bounds()
	recovering := d.recovering()
	var s stillness
	// A fault that is armed can fire during the wait, so this is asked at each look.
	briefly := d.world.Now() + d.world.Timing("settle-under-fault")
	hindered := func() bool { return !audit && d.world.Now() > briefly && len(d.world.InForce()) > 0 }
	if !audit && faults.Outage(d.world) {
		return nil
	}
	err := d.world.Await(ctx, "quiet", d.deadline, func(ctx context.Context) (string, bool) {
		if err := d.look(ctx, &s); err != nil {
			return err.Error(), hindered()
		}
		n := len(s.beats)
		done := n >= max(patience, calm+1) || hindered()
		if !done && s.view.right() {
			done = !audit && (n > 0 || !recovering) || n > calm && d.idleSince(s.beats[n-1-calm], calm)
		}
		return fmt.Sprintf("no change for %d beats", n), done
	})
	// A controller that has long stopped working is judged on what it left.
	if errors.Is(err, harness.ErrUnmet) {
		s.forgive(d.world.History())
		if !s.final(d.world.Now(), d.deadline) {
			return err
		}
	} else if err != nil || !s.looked {
		return err
	}
	q := quiet{View: s.view, Since: s.since, Beats: len(s.beats), Audit: audit}
	if audit && q.Beats > calm {
		q.Calm = s.beats[q.Beats-1-calm]
	}
	if audit || err != nil || q.Beats >= patience || s.view.right() {
		d.world.Record(laneCluster, q)
	}
	return nil
}

// recovering reports whether no fault is in force, and one has ended since the last quiet that lasted for a beat.
func (d *driver) recovering() bool {
	h := d.world.History()
	var since time.Duration
	if last := latest(h, history.Never, func(q quiet) bool { return q.Beats > 0 }); len(last) > 0 {
		since = last[0].At
	}
	return len(d.world.InForce()) == 0 && slices.ContainsFunc(h.Faults(), func(f history.Span) bool { return f.Overlaps(since, d.world.Now()) })
}

// idleSince reports whether the controller has written nothing through the given
// beats. The link's record can lag, but it is in order: once it shows the
// renewals, it would show any write among them.
func (d *driver) idleSince(since time.Duration, beats int) bool {
	h := d.world.History()
	for _, r := range history.All[history.Request](h) {
		if r.At >= since && r.Value.Resource == leases && r.Value.Method != http.MethodGet {
			beats--
		}
	}
	return (beats <= 0 || d.election.leases == nil) && len(writesSince(h, since)) == 0
}

func (d *driver) awaitVerdict(ctx context.Context, a AwaitVerdict) error {
	_, patience := d.bounds()
	who := refTo(a.Namespace, a.Name)
	var s stillness
	var missing string
	err := d.world.Await(ctx, "a verdict on "+who.String(), d.deadline, func(ctx context.Context) (string, bool) {
		if err := d.look(ctx, &s); err != nil {
			return err.Error(), false
		}
		missing = s.view.lacksVerdict(who)
		return missing, missing == "" || len(s.beats) >= patience || d.allPaused()
	})
	if err == nil && missing != "" {
		return fmt.Errorf("%w for a verdict on %s: after %d beats of the controller with no change, %s", harness.ErrUnmet, who, len(s.beats), missing)
	}
	return err
}

// allPaused reports whether no replica is left to take over, as when the target has only one.
func (d *driver) allPaused() bool {
	inForce := d.world.InForce()
	return !slices.ContainsFunc(d.world.Nodes(roleController), func(n harness.Node) bool {
		return !slices.ContainsFunc(inForce, func(f history.Span) bool { return f.Is(step.Pause{}) && f.Node == n.Name() })
	})
}

// lacksVerdict says what await-verdict still waits for, or "".
func (v view) lacksVerdict(who ref) string {
	i := slices.IndexFunc(v.Consumers, func(c consumer) bool { return c.Ref == who })
	if i < 0 {
		return "there is no such consumer"
	}
	c := v.Consumers[i]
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
