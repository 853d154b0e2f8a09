package operator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

const (
	// maxCredit is the most that one round adds to a stillness. A round goes to the API server and
	// into each node's container, so on a starved machine the stillness grows slower than the clock.
	maxCredit = 125 * time.Millisecond

	// An operator that renews a lease must also do so this often, which shows that it runs.
	calmRenewals, patientRenewals = 2, 5

	// maxExits ends a wait for an operator that does not stay up.
	maxExits = 5
)

// A stillness is how long nothing has happened, within one wait.
type stillness struct {
	d *driver
	// grace is added to the patience, for the back-off that a fault leaves behind.
	grace      time.Duration
	began      time.Duration
	firstExits int
	// earlier holds the counts of writes from before the wait.
	earlier map[id]int

	// mark changes whenever something happens, and the stillness then starts again.
	mark, firstRenewals int
	lasted, last        time.Duration

	// The rest is as of the last round.
	requests, renewals, exits int
	watching                  bool
	busiest                   restless
	// obstacle is why the operator may not have seen all that there is to do.
	obstacle string
}

func (d *driver) newStillness() *stillness {
	d.catchUp()
	s := &stillness{d: d, began: d.world.Now(), mark: -1}
	for _, f := range d.world.History().Faults() {
		if restartsAPIServer(f.Verb) {
			// A watch that is opened again may yet end in 410, and an informer then backs off.
			s.grace = d.deadline
		} else if hinders(f) && f.To != history.Never {
			s.grace = max(s.grace, f.To-f.From)
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	s.earlier, s.firstExits = maps.Clone(d.activity.writes), d.activity.exits
	return s
}

// hinders reports whether a fault, while in force, may keep even a correct operator from its work.
func hinders(f history.Span) bool {
	return f.Bit && slices.Contains([]string{
		step.Partition{}.Verb(), step.Pause{}.Verb(), step.HoldRequest{}.Verb(), step.HoldEvent{}.Verb(),
		step.HoldDisk{}.Verb(), step.FillDisk{}.Verb(), step.StopAPIServer{}.Verb(),
	}, f.Verb)
}

func (d *driver) outage() bool {
	return slices.ContainsFunc(d.world.InForce(), func(f history.Span) bool { return f.Verb == step.StopAPIServer{}.Verb() })
}

// round takes one look.
func (s *stillness) round(ctx context.Context) {
	d := s.d
	err := errors.Join(d.tend(ctx), d.kinds.discovery.RESTClient().Get().AbsPath("/livez/ping").Do(ctx).Error())
	s.obstacle = ""
	for _, n := range d.world.Nodes(roleOperator) {
		if _, err := n.Processes(ctx); err != nil || !n.Running() {
			s.obstacle = n.Name() + " is not running"
		}
	}
	now, changes := d.world.Now(), d.mirror.count()
	d.mu.Lock()
	defer d.mu.Unlock()
	a := d.activity
	if resource := a.blindTo(); resource != "" {
		s.obstacle = "it has not gone back to watching " + resource
	}
	if err != nil {
		s.obstacle = err.Error()
	}
	s.requests, s.renewals, s.exits, s.watching = a.requests, a.renewals, a.exits, len(a.watched) > 0
	if mark := a.acts + changes + min(a.requests, 1); mark != s.mark {
		s.mark, s.lasted, s.firstRenewals = mark, 0, a.renewals
	} else {
		s.lasted += min(now-s.last, maxCredit)
	}
	s.last = now
	for o, n := range a.writes {
		if n -= s.earlier[o]; n > s.busiest.Writes {
			s.busiest = restless{Object: o, Writes: n, Since: s.began}
		}
	}
}

func (s *stillness) String() string {
	text := fmt.Sprintf("still for %s and %d renewals of a lease", s.lasted.Round(time.Millisecond), s.renewals-s.firstRenewals)
	if s.obstacle != "" {
		text += ", but " + s.obstacle
	}
	return text
}

// outlasts takes an operator that has not come back for half the deadline for one that never will.
func (s *stillness) outlasts(d time.Duration, renewals int) bool {
	attending := s.obstacle == "" && (s.renewals == 0 || s.renewals-s.firstRenewals >= renewals)
	return attending && s.lasted >= d || s.lasted >= s.d.deadline/2
}

// calm is enough to accept a state that is as expected.
func (s *stillness) calm() bool { return s.outlasts(s.d.calm, calmRenewals) }

// exhausted is enough to take what is wrong for final.
func (s *stillness) exhausted() bool { return s.outlasts(s.d.patience+s.grace, patientRenewals) }

func (s *stillness) restless() bool { return s.busiest.Writes >= s.d.maxWrites }
func (s *stillness) crashing() bool { return s.exits-s.firstExits >= maxExits }

func (s *stillness) hindered() bool { return slices.ContainsFunc(s.d.world.InForce(), hinders) }

// heldUp reports that a fault is in force, and that the operator has done what it can in spite of it.
func (s *stillness) heldUp() bool {
	return s.hindered() && (s.lasted >= s.d.calm || s.restless() || s.crashing() || s.d.outage())
}

// errHeldUp says that a step must wait until a fault has ended.
var errHeldUp = errors.New("held up by a fault")

// awaitCalm lets the operator finish what it is doing, if it ever does.
func (d *driver) awaitCalm(ctx context.Context) error {
	s := d.newStillness()
	err := d.world.Await(ctx, "quiet", d.deadline, func(ctx context.Context) (string, bool) {
		s.round(ctx)
		return s.String(), s.calm() || s.heldUp() || s.restless() || s.crashing()
	})
	if errors.Is(err, harness.ErrUnmet) {
		return nil
	}
	return err
}

// recordState waits until the state is as expected and calm, or wrong and final, or until the operator is seen never to rest.
func (d *driver) recordState(ctx context.Context, settle int) error {
	s, want := d.newStillness(), expect(statesAt(d.baselines, settle))
	var got state
	var heldUp, right bool
	// taken is the mark at which got was taken.
	taken := -1
	err := d.world.Await(ctx, "quiet", d.deadline, func(ctx context.Context) (string, bool) {
		s.round(ctx)
		if s.hindered() {
			heldUp = s.heldUp()
			return "a fault is in force", heldUp
		}
		if s.restless() || s.crashing() || !s.calm() {
			return s.String(), s.restless() || s.crashing()
		}
		if taken != s.mark {
			if err := d.mirror.current(ctx); err != nil {
				return err.Error(), false
			}
			got, taken = d.mirror.state(settle), s.mark
			right = asExpected(got, want)
			// The next round shows whether anything happened meanwhile.
			return s.String(), false
		}
		return s.String(), right || s.exhausted()
	})
	stillWriting := errors.Is(err, harness.ErrUnmet) && s.busiest.Writes >= endlessWrites && s.lasted < d.calm
	switch {
	case heldUp:
		return errHeldUp
	case s.restless() || stillWriting:
		got = d.mirror.state(settle)
		got.Restless = &s.busiest
	case s.crashing():
		return fmt.Errorf("%w for quiet: the operator exited %d times meanwhile; see its log", harness.ErrUnmet, maxExits)
	case err != nil:
		return err
	}
	d.world.Record(laneCluster, got)
	return nil
}

func asExpected(got state, want *expectation) bool {
	if got.Settle == 0 && slices.ContainsFunc(got.Objects, func(o object) bool { return len(o.Awaits) > 0 }) {
		return false
	}
	if want == nil {
		return true
	}
	differences, _ := want.differences(got)
	return len(differences) == 0
}
