package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

// A crashLoop is the error of a wait for an operator that does not stay up.
type crashLoop struct {
	node   string
	lasted time.Duration
}

func (c crashLoop) Error() string {
	return fmt.Sprintf("%s exited again and again for %s; see its log", c.node, c.lasted.Round(time.Second))
}

func (s *stillness) crashLoop(want string) error {
	return fmt.Errorf("%w for %s: %w", harness.ErrUnmet, want, crashLoop{s.exiting, s.exitingFor})
}

// awaitCalm lets the operator finish what it is doing, if it ever does.
func (d *driver) awaitCalm(ctx context.Context) error {
	s := d.newStillness()
	err := d.world.Await(ctx, "quiet", s.limit(), func(ctx context.Context) (string, bool) {
		s.round(ctx)
		return s.String(), s.isCalm() || s.heldUp() || s.restless() || s.crashLooping()
	})
	if errors.Is(err, harness.ErrUnmet) {
		return nil
	}
	return err
}

// recordState gives a state that would be held against the operator some minutes more, for a timer to mend it.
func (d *driver) recordState(ctx context.Context, settle int) error {
	got, right, err := d.awaitState(ctx, settle)
	if err != nil {
		return err
	}
	if !right && got.Restless == nil && d.accuses(got) {
		var later state
		timely, err := d.leap(ctx, minutes, func() (err error) {
			later, right, err = d.awaitState(ctx, settle)
			return err
		})
		if err != nil {
			return err
		}
		if timely && (right || len(d.baselines) == 0) {
			got = later
		}
	}
	d.recordFinal(got)
	d.mirror.noteUse()
	return d.journal.mark(ctx, d.deadline, got.Restless == nil)
}

// recordAged records the state once hours have passed, if they can be made to.
func (d *driver) recordAged(ctx context.Context) error {
	var got state
	timely, err := d.leap(ctx, hours, func() (err error) {
		got, _, err = d.awaitState(ctx, aged)
		return err
	})
	if !timely || err != nil {
		return err
	}
	d.recordFinal(got)
	return d.journal.mark(ctx, d.deadline, got.Restless == nil)
}

// awaitState waits until the state is as expected and calm, or final, or until the operator is seen never to rest.
func (d *driver) awaitState(ctx context.Context, settle int) (got state, right bool, err error) {
	s, want := d.newStillness(), expect(d.masks.states(statesAt(d.baselines, settle)))
	var endless *restless
	var heldUp, wasCalm bool
	// taken is the mark at which got was taken.
	taken := -1
	// A baseline learns of longer pauses as it goes, so the limit may move.
	err = d.world.Await(ctx, "quiet", longestWait, func(ctx context.Context) (string, bool) {
		s.round(ctx)
		wasCalm = wasCalm || s.isIdle()
		switch waited := s.waited(); {
		case s.hindered():
			heldUp = s.heldUp()
			return "a fault is in force", heldUp || waited >= s.limit()
		case s.restless():
			endless = &s.busiest
			return "", true
		case !wasCalm && waited >= s.deadline && s.recent.Writes >= endlessWrites && s.absence == "":
			endless = &s.recent
			return "", true
		case s.crashLooping() || waited >= s.limit():
			return "", true
		case !s.isCalm():
			return s.String(), false
		case taken != s.idle.mark:
			if err := d.mirror.current(ctx); err != nil {
				return err.Error(), false
			}
			got, taken = d.mirror.state(settle), s.idle.mark
			right = asExpected(d.masks.state(got), want) && d.journal.holds(ctx, d.deadline)
			// The next round shows whether anything happened meanwhile.
			return s.String(), false
		default:
			return s.String(), right || s.isFinal(d.stillnessFor(got, s))
		}
	})
	switch {
	case err != nil:
	case heldUp:
		err = errHeldUp
	case endless != nil:
		got, right = d.mirror.state(settle), false
		got.Restless = endless
	case s.crashLooping():
		err = s.crashLoop("quiet")
	case s.waited() >= s.limit():
		err = fmt.Errorf("%w %s for quiet; last seen: %s; the last change was to %s, which may need a mask",
			harness.ErrUnmet, s.limit().Round(time.Second), s, d.mirror.lastChanged())
	case d.missedEdit != nil:
		err = fmt.Errorf("the state cannot be compared, since an edit was never made: %w", d.missedEdit)
	}
	return got, right, err
}

// accuses reports whether a state that is not known to be right would be the first thing held against the operator.
func (d *driver) accuses(got state) bool {
	return !d.gaveUp && (len(d.baselines) > 0 || len(d.masks.state(got).stuck()) > 0)
}

// stillnessFor is how long a state must stay, if it is not known to be right.
func (d *driver) stillnessFor(got state, s *stillness) time.Duration {
	if !d.accuses(got) {
		return s.rest()
	}
	return s.proof()
}

// recordFinal notes with a state what else than the operator may keep its deletions from finishing.
func (d *driver) recordFinal(got state) {
	got.Pause = d.pause
	if stuck := d.masks.state(got).stuck(); len(stuck) > 0 && len(d.baselines) == 0 {
		got.Blocker = d.pendingWork(false)
		for _, o := range stuck {
			if i := slices.IndexFunc(o.Awaits, d.putByWorkload); i >= 0 {
				got.Blocker = fmt.Sprintf("the workload itself gave %s the finalizer %s", o.ID, o.Awaits[i])
			}
		}
		if got.Blocker != "" {
			d.world.Record(laneUser, history.Problem{Cause: fmt.Sprintf(
				"the deletion of %s did not finish, which may be no fault of the operator's: %s", stuck[0].ID, got.Blocker)})
		}
	}
	d.world.Record(laneCluster, got)
}

// asExpected is false where nothing is expected.
func asExpected(got state, want *expectation) bool {
	if want == nil || len(got.stuck()) > 0 {
		return false
	}
	differences, _ := want.differences(got)
	return len(differences) == 0
}
