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
	"github.com/aftershock/aftershock/suites/internal/faults"
)

const (
	// maxCredit is the most that one round adds to a stillness. A round goes to the API server and
	// into each node's container, so on a starved machine the stillness grows slower than the clock.
	maxCredit = 125 * time.Millisecond

	// An operator that renews a lease must also do so this often, which shows that it runs.
	calmRenewals, patientRenewals = 2, 5

	// An operator that still reads may be between two writes, or may poll for ever. It gets so many times the calm.
	readingCalms = 4

	// maxExits ends a wait for an operator that does not stay up.
	maxExits = 5
)

// A spell is a time in which something has not happened.
type spell struct {
	// mark counts those happenings, and the spell starts again when it changes.
	mark     int
	lasted   time.Duration
	renewals int
}

func (s *spell) extend(mark int, credit time.Duration, renewals int) {
	if mark != s.mark {
		*s = spell{mark: mark}
		return
	}
	s.lasted += credit
	s.renewals += renewals
}

// A stillness is how long nothing has happened, within one wait.
type stillness struct {
	d *driver
	// grace is added to the patience, for the back-off that a fault leaves behind.
	grace      time.Duration
	began      time.Duration
	firstExits int
	// earlier holds the writes from before the wait.
	earlier map[id]tally

	// Any write or change ends the idle spell. The unchanged one outlasts those that leave
	// the state as it was, such as a periodic write of the same status.
	idle, unchanged spell
	// lastRead is how long the idle spell had lasted at the operator's last read.
	lastRead time.Duration

	// The rest is as of the last round.
	last                             time.Duration
	requests, reads, renewals, exits int
	watching                         bool
	// busiest is the named object that has been written most, and recent the same among all that are still being written.
	busiest, recent restless
	// obstacle is why the operator may not have seen all that there is to do.
	obstacle string
	// trouble is a failure of the suite's own, during which nothing may be held against the operator.
	trouble error
}

func (d *driver) newStillness() *stillness {
	d.catchUp()
	s := &stillness{d: d, began: d.world.Now(), idle: spell{mark: -1}, unchanged: spell{mark: -1}}
	for _, f := range d.world.History().Faults() {
		if faults.RestartsAPIServer(f) {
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
	return f.Bit && f.Is(step.Partition{}, step.Latency{}, step.Bandwidth{}, step.Pause{}, step.HoldRequest{}, step.HoldEvent{},
		step.HoldDisk{}, step.FillDisk{}, step.StopAPIServer{})
}

// round takes one look.
func (s *stillness) round(ctx context.Context) {
	d := s.d
	s.trouble = errors.Join(d.tend(ctx), d.kinds.discovery.RESTClient().Get().AbsPath("/livez/ping").Do(ctx).Error())
	s.obstacle = ""
	for _, n := range d.world.Nodes(roleOperator) {
		if _, err := n.Processes(ctx); err != nil || !n.Running() {
			s.obstacle = n.Name() + " is not running"
		}
	}
	now := d.world.Now()
	changes, news := d.mirror.counts()
	d.mu.Lock()
	defer d.mu.Unlock()
	a := d.activity
	if resource := a.blindTo(); resource != "" {
		s.obstacle = "it has not gone back to watching " + resource
	}
	s.grace = max(s.grace, a.refusedFor)
	upsets, credit := a.upsets+min(a.requests, 1), min(now-s.last, maxCredit)
	s.idle.extend(upsets+a.attempts+changes, credit, a.renewals-s.renewals)
	s.unchanged.extend(upsets+news, credit, a.renewals-s.renewals)
	if s.reads != a.reads || s.idle.lasted == 0 {
		s.lastRead = s.idle.lasted
	}
	s.last, s.requests, s.reads, s.renewals, s.exits, s.watching = now, a.requests, a.reads, a.renewals, a.exits, len(a.watched) > 0
	s.weigh(a.writes)
}

func (s *stillness) weigh(writes map[id]tally) {
	s.recent = restless{}
	for o, t := range writes {
		r := restless{Object: o, Writes: t.count - s.earlier[o].count, Since: s.began}
		// Creates that leave the name to the API server all count as one object, and a large workload makes many.
		if r.Writes > s.busiest.Writes && o.Name != "" {
			s.busiest = r
		}
		if r.Writes > s.recent.Writes && s.last-t.last <= readingCalms*s.d.calm {
			s.recent = r
		}
	}
}

func (s *stillness) String() string {
	text := fmt.Sprintf("still for %s and %d renewals of a lease", s.idle.lasted.Round(time.Millisecond), s.idle.renewals)
	if s.trouble != nil {
		return text + ", but the suite failed: " + s.trouble.Error()
	} else if s.obstacle != "" {
		return text + ", but " + s.obstacle
	}
	return text
}

// outlasts takes an operator that has not come back for half the deadline for one that never will.
func (s *stillness) outlasts(spell spell, d time.Duration, renewals int) bool {
	attending := s.obstacle == "" && (s.renewals == 0 || spell.renewals >= renewals)
	return s.trouble == nil && (attending && spell.lasted >= d || spell.lasted >= s.d.deadline/2)
}

// calm is enough to accept a state that is as expected.
func (s *stillness) calm() bool {
	return s.outlasts(s.idle, min(s.lastRead+s.d.calm, readingCalms*s.d.calm), calmRenewals)
}

// exhausted is enough to take a state for final.
func (s *stillness) exhausted() bool {
	return s.outlasts(s.unchanged, s.d.patience+s.grace, patientRenewals)
}

func (s *stillness) restless() bool { return s.busiest.Writes >= s.d.maxWrites }
func (s *stillness) crashing() bool { return s.exits-s.firstExits >= maxExits }

func (s *stillness) hindered() bool { return slices.ContainsFunc(s.d.world.InForce(), hinders) }

// heldUp reports that a fault is in force, and that the operator has done what it can in spite of it.
func (s *stillness) heldUp() bool {
	return s.hindered() && (s.unchanged.lasted >= s.d.calm || s.restless() || s.crashing() || faults.Outage(s.d.world))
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

// recordState waits until the state is as expected and calm, or final, or until the operator is seen never to rest.
func (d *driver) recordState(ctx context.Context, settle int) error {
	s, want := d.newStillness(), expect(statesAt(d.baselines, settle))
	var got state
	var heldUp, right, wasCalm bool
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
		if wasCalm = true; taken != s.idle.mark {
			if err := d.mirror.current(ctx); err != nil {
				return err.Error(), false
			}
			got, taken = d.mirror.state(settle), s.idle.mark
			right = asExpected(got, want)
			// The next round shows whether anything happened meanwhile.
			return s.String(), false
		}
		return s.String(), right || s.exhausted()
	})
	stillWriting := errors.Is(err, harness.ErrUnmet) && d.world.Now()-s.began >= d.deadline && !wasCalm && s.recent.Writes >= endlessWrites
	switch {
	case heldUp:
		return errHeldUp
	case s.restless():
		got = d.mirror.state(settle)
		got.Restless = &s.busiest
	case stillWriting:
		got = d.mirror.state(settle)
		got.Restless = &s.recent
	case s.crashing():
		return fmt.Errorf("%w for quiet: the operator exited %d times meanwhile; see its log", harness.ErrUnmet, maxExits)
	case err != nil:
		return err
	case d.missedEdit != nil:
		return fmt.Errorf("the state cannot be compared, since an edit was never made: %w", d.missedEdit)
	}
	d.world.Record(laneCluster, got)
	return nil
}

// asExpected is false where nothing is expected: a baseline must wait as long as any run that is compared with it may.
func asExpected(got state, want *expectation) bool {
	if want == nil || got.Settle == 0 && slices.ContainsFunc(got.Objects, func(o object) bool { return len(o.Awaits) > 0 }) {
		return false
	}
	differences, _ := want.differences(got)
	return len(differences) == 0
}
