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
	// An operator that renews a lease must also do so this often, which shows that it runs.
	calmRenewals, finalRenewals = 2, 5
	// An operator that still reads may be between two writes, or may poll for ever. It gets so many times the calm.
	readingCalms = 4
	// longestWait is within the time that the harness gives a step.
	longestWait = 4*time.Minute + 30*time.Second
	// longestProof leaves a wait some time for the work before the stillness.
	longestProof = 3 * time.Minute
)

// A pace is how long an operator may be still and yet have more to do.
type pace struct {
	config
	// pause is the longest between two changes with no fault.
	pause time.Duration
	// backoff is what the faults so far may have left it with.
	backoff time.Duration
	// lease is how long a leader may have to wait for the lease of one that died.
	lease time.Duration
}

// rest is the stillness after which a run with no fault has ended.
func (p pace) rest() time.Duration { return max(p.calm, p.patience) + p.requeue + 2*p.pause }

// proof is the stillness after which something is held against the operator.
func (p pace) proof() time.Duration {
	return max(p.rest(), min(2*p.rest()+min(p.backoff, p.deadline/2), longestProof))
}

// comeback is how long the operator gets to come back after a fault, and the cluster to get on with its work.
func (p pace) comeback() time.Duration { return p.deadline/2 + p.lease }

// limit ends a wait in which stillness never comes.
func (p pace) limit() time.Duration { return min(p.deadline+p.lease+p.proof(), longestWait) }

// A stillness is how long nothing has happened, within one wait.
type stillness struct {
	pace
	d     *driver
	began time.Duration
	// earlier holds the writes from before the wait.
	earlier map[id]tally
	sight

	// Any write or change ends the idle spell. The unchanged one outlasts those that leave
	// the state as it was, such as a periodic write of the same status.
	idle, unchanged spell
	// lastRead is how long the idle spell had lasted at the operator's last read.
	lastRead time.Duration
	// undisturbed is the time since the last upset, which may have come before this wait.
	undisturbed spell

	// asleep is the real time for which the programs have slept since the last skip, write or change.
	asleep spell
	// skipped is the time that this wait has skipped. hurried is set when it was last found too short.
	skipped time.Duration
	hurried bool
	// paused are the nodes whose pause is no reason to sit time out.
	paused []string
}

// waited includes what was skipped.
func (s *stillness) waited() time.Duration { return s.at - s.began + s.skipped }

// isCalm is enough to accept a state that is as expected.
func (s *stillness) isCalm() bool {
	return s.isIdle() && s.reaches(s.unchanged, s.pause+s.pause/4, s.nap())
}

// isIdle is true in a pause too.
func (s *stillness) isIdle() bool {
	return s.lasts(s.idle, min(s.lastRead+s.calm, readingCalms*s.calm), calmRenewals, s.nap())
}

// isFinal is enough to take a state for the last, given how long it must have stayed.
func (s *stillness) isFinal(need time.Duration) bool {
	if s.pending != "" && s.controlled {
		need = max(need, s.comeback())
	}
	return s.lasts(s.unchanged, need, finalRenewals, readingCalms*s.calm)
}

func (s *stillness) lasts(spell spell, need time.Duration, renewals int, sleep time.Duration) bool {
	if s.absence == "" && s.renewals > 0 && spell.renewals < renewals {
		need = max(need, s.comeback())
	}
	long := s.reaches(spell, need, sleep)
	back := s.absence == "" || s.reaches(s.undisturbed, s.comeback(), sleep)
	return s.trouble == nil && long && back
}

// reaches reports whether a spell is as long as needed, and asks for a skip if not. What was skipped
// counts once the programs have had their turn and then slept for some real time.
func (s *stillness) reaches(spell spell, need, sleep time.Duration) bool {
	s.hurried = s.hurried || spell.length()+breath+sleep < need
	return spell.lasted >= need || spell.length() >= need && s.asleep.lasted >= sleep
}

func (s *stillness) restless() bool { return s.busiest.Writes >= s.maxWrites }

// crashLooping is true once a node has been exiting for longer than it gets to come back.
func (s *stillness) crashLooping() bool { return s.exitingFor >= s.comeback() }

func (s *stillness) hindered() bool { return slices.ContainsFunc(s.d.world.InForce(), hinders) }

// heldUp reports that a fault is in force, and that the operator has done what it can in spite of it.
func (s *stillness) heldUp() bool {
	return s.hindered() && (s.unchanged.lasted >= s.calm || s.restless() || s.exitingFor > 0 || faults.Outage(s.d.world))
}

// hinders reports whether a fault, while in force, may keep even a correct operator from its work.
func hinders(f history.Span) bool {
	return f.Bit && harness.Has(f, step.Cuts|step.Slows|step.Freezes|step.Holds|step.FillsDisk|step.RevokesAccess)
}

// errHeldUp says that a step must wait until a fault has ended.
var errHeldUp = errors.New("held up by a fault")

func (s *stillness) String() string {
	text := fmt.Sprintf("still for %s", s.unchanged.length().Round(time.Millisecond))
	switch {
	case s.trouble != nil:
		return text + ", but the suite failed: " + s.trouble.Error()
	case s.absence != "":
		return text + ", but " + s.absence
	case s.renewals > 0:
		return fmt.Sprintf("%s and %d renewals of a lease", text, s.unchanged.renewals)
	default:
		return text
	}
}

func (d *driver) newStillness() *stillness {
	d.catchUp()
	s := &stillness{pace: d.pace, d: d, began: d.world.Now(), idle: spell{mark: -1}, unchanged: spell{mark: -1}}
	for _, f := range d.world.History().Faults() {
		if harness.Has(f, step.RestartsAPIServer) {
			// A watch that is opened again may yet end in 410, and an informer then backs off.
			s.backoff = d.deadline
		} else if hinders(f) && f.To != history.Never {
			// A back-off that doubles is as long again as what caused it.
			s.backoff = max(s.backoff, f.To-f.From)
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	s.earlier, s.counts, s.at = maps.Clone(d.activity.writes), d.activity.counts, s.began
	return s
}

// maxCredit is the most that one round adds to a spell. A round goes to the API server and
// into each node's container, so on a starved machine the stillness grows slower than the clock.
const maxCredit = 125 * time.Millisecond

// round takes one look, and extends or ends each spell.
func (s *stillness) round(ctx context.Context) {
	d, before := s.d, s.sight
	s.hurry(ctx)
	s.sight = s.look(ctx)
	credit, renewals := min(s.at-before.at, maxCredit), s.renewals-before.renewals
	if len(d.baselines) == 0 && s.news != before.news {
		d.pause = max(d.pause, s.unchanged.length())
	}
	s.idle.extend(s.upsets+s.attempts+s.changes, credit, renewals)
	s.unchanged.extend(s.upsets+s.news, credit, renewals)
	d.undisturbed.extend(s.upsets, credit, renewals)
	if s.busy {
		credit = 0
	}
	s.asleep.extend(s.idle.mark, credit, 0)
	if s.reads != before.reads || s.idle.lasted == 0 {
		s.lastRead = s.idle.length()
	}
	s.undisturbed, s.pause, s.lease, s.backoff = d.undisturbed, d.pause, d.lease, max(s.backoff, s.failedFor)
}

// A spell is a time in which something has not happened.
type spell struct {
	// mark counts those happenings, and the spell starts again when it changes.
	mark int
	// lasted is real time.
	lasted, skipped time.Duration
	renewals        int
}

func (s spell) length() time.Duration { return s.lasted + s.skipped }

func (s *spell) extend(mark int, credit time.Duration, renewals int) {
	if mark != s.mark {
		*s = spell{mark: mark}
		return
	}
	s.lasted += credit
	s.renewals += renewals
}
