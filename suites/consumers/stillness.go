package consumers

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

// A stillness measures for how long, and for how many beats, the view has stayed the same.
type stillness struct {
	view       view
	since, now time.Duration
	// beats holds when each was seen.
	beats []time.Duration
	last  beat
	// looked is set while the latest look was whole.
	looked bool
	// coldCaches is set once the API server has been restarted.
	coldCaches bool
}

func (s *stillness) stood() time.Duration { return s.now - s.since }

func (s *stillness) String() string {
	return fmt.Sprintf("%.1fs and %d beats of the controller with no change", s.stood().Seconds(), len(s.beats))
}

// stretch doubles a number of beats once the API server has been restarted, for it then turns clients away for a second
// at a time while it fills its caches, and the lease may not be among them.
func (s *stillness) stretch(beats int) int {
	if s.coldCaches {
		return 2 * beats
	}
	return beats
}

// watch looks until done. Its limit leaves room for a view to become final, whatever the deadline.
func (d *driver) watch(ctx context.Context, want string, done func(*stillness) bool) (*stillness, error) {
	s := &stillness{}
	return s, d.world.Await(ctx, want, d.deadline+2*d.patience, func(ctx context.Context) (string, bool) {
		if err := d.look(ctx, s); err != nil {
			return err.Error(), ctx.Err() == nil && done(s)
		}
		return s.String(), done(s)
	})
}

// look takes one view. A missing lease is no error, only a lack of beats.
func (d *driver) look(ctx context.Context, s *stillness) error {
	b, err := d.election.beat(ctx)
	if err != nil {
		b = s.last
	}
	consumers, err := d.observer.list(ctx)
	answers, unasked := d.prober.round(ctx)
	if ctx.Err() != nil { // A look that the deadline cut short takes nothing from the one before it.
		return ctx.Err()
	}
	if err = cmp.Or(err, unasked); err != nil {
		s.looked = false
		return err
	}
	before, h := len(s.beats), d.world.History()
	s.observe(d.world.Now(), view{consumers, answers, d.tie}, b)
	fresh := len(s.beats) > before
	s.forgive(h)
	if fresh && d.beatsPerList > 0 && s.stood() < d.pass {
		leader, err := d.election.node(aliasLeader)
		s.vouch(h, leader, d.resource.Resource, d.beatsPerList)
		return err
	}
	return nil
}

// leader returns the node that held the lease at the last look, or "" if that is not known.
func (d *driver) leader(s *stillness) string {
	leads := func(n harness.Node) bool { return n.Name() == s.last.leader }
	if slices.ContainsFunc(d.world.Nodes(roleController), leads) {
		return s.last.leader
	}
	return ""
}

// observe starts the count again if the view or the leader has changed.
func (s *stillness) observe(now time.Duration, v view, b beat) {
	switch {
	case !s.looked || !v.equal(s.view) || b.leader != s.last.leader:
		*s = stillness{view: v, since: now}
	case !b.at.Equal(s.last.at):
		s.beats = append(s.beats, now)
	}
	s.now, s.last, s.looked = now, b, true
}

// forgive drops the time that came before a fault ended or the leader started:
// it says nothing of how long the system has had to put things right.
func (s *stillness) forgive(h *history.History) {
	for _, f := range h.Faults() {
		if f.From != history.Never && f.To != history.Never {
			s.since = max(s.since, f.To)
		}
		s.coldCaches = s.coldCaches || harness.Has(f, step.RestartsAPIServer)
	}
	for _, start := range history.All[history.Start](h) {
		if start.Lane == s.last.leader {
			s.since = max(s.since, start.At)
		}
	}
	s.beats = slices.DeleteFunc(s.beats, func(at time.Duration) bool { return at < s.since })
}

// vouch drops the latest beat unless it is one of the first perList after a
// successful list of consumers by the leader, made while the view stood. A lease
// is renewed even while the worker is stuck; only a new list shows a new pass.
func (s *stillness) vouch(h *history.History, leader, resource string, perList int) {
	listed := latest(h, history.Never, func(r history.Request) bool {
		return r.Link == linkController && r.Node == leader && r.Verb == "list" &&
			r.Resource == resource && r.Status == http.StatusOK
	})
	n := len(s.beats)
	if n > 0 && (len(listed) == 0 || listed[0].At < s.since || n > perList && s.beats[n-1-perList] >= listed[0].At) {
		s.beats = s.beats[:n-1]
	}
}
