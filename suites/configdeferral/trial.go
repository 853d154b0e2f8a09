package configdeferral

import (
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

// longSilence is a wait for an answered poll that can cost a trial with no fault, on a starved machine. An agent that
// polls seldom must also have missed two polls.
const longSilence = 2 * time.Second

// trial is a boot in which an update may have failed, from the agent's first start to its last exit.
type trial struct {
	bootID   string
	from, to time.Duration
	// next is when the following boot began.
	next time.Duration
	// staging is set if it was seen to run another version, so that it can only have prepared the update.
	staging bool
}

// trials returns the boots that can have made an update fail: those that ended after the device was sent the order and
// before it reported the failure. Once a boot is seen to run the version, earlier ones have done it no harm. None need
// have been seen, for no sight counts while the controller is down.
func (t *timeline) trials(failed update, until time.Duration) (trials []trial) {
	sent, reported := t.firstSent(failed.Version), t.reportedSince(failed, until)
	sameBoot := func(a, b history.Entry[history.Start]) bool { return a.Value.BootID == b.Value.BootID }
	boots := slices.CompactFunc(slices.Clone(between(t.starts, 0, reported)), sameBoot)
	tried := false
	for i := 1; i < len(boots); i++ {
		tr := trial{bootID: boots[i-1].Value.BootID, from: boots[i-1].At, to: boots[i].At, next: boots[i].At}
		// The time that the reboot takes is no loss of contact.
		if exit := latest(t.exits, tr.next); exit.At > latest(t.starts, tr.next-1).At {
			tr.to = exit.At
		}
		switch os := t.osSeen(tr.from, tr.next); {
		case tr.next < sent:
		case os == failed.Version:
			trials, tried = []trial{tr}, true
		case os == "":
			trials = append(trials, tr)
		case !tried:
			tr.from, tr.staging = max(tr.from, sent), true
			trials = append(trials, tr)
		}
	}
	return trials
}

// osSeen returns the OS that the device was last seen to have booted in a stretch, or "".
func (t *timeline) osSeen(from, to time.Duration) string {
	for _, s := range slices.Backward(between(t.sights, from, to)) {
		if s.Value.Ready && s.Value.Began >= from {
			return s.Value.OS
		}
	}
	return ""
}

// cutShort reports whether a fault ended a trial. A device whose disk fails cannot note why it is about to fall back.
func (t *timeline) cutShort(tr trial) bool {
	return t.faulted(tr.from, tr.next, diskRefuses) || t.faulted(tr.from, tr.next, func(f history.Span) bool {
		return rebootsDevice(f) && tr.from <= f.From && f.From < tr.next
	})
}

// lostContact reports whether a fault or a slow machine may have kept a trial from the controller.
func (t *timeline) lostContact(tr trial) bool {
	longest, lost := t.silences(tr)
	return !tr.staging && (longest >= max(longSilence, 3*t.contact.interval) ||
		t.faulted(tr.from, tr.to, func(f history.Span) bool {
			switch {
			case harness.Has(f, step.Slows):
				return lost > 1 // The last poll of a boot is never acknowledged.
			case f.Link != "":
				return true
			case f.Node == controllerRole:
				return harness.Has(f, step.Restarts|step.Freezes|step.HoldsDisk|step.FailsDisk|step.FillsDisk)
			}
			return onDevice(step.Freezes | step.HoldsDisk)(f)
		}))
}

// silences counts only acknowledged polls as contact: the device may have given up on the rest, which are lost.
func (t *timeline) silences(tr trial) (longest time.Duration, lost int) {
	last := tr.from
	for _, p := range between(t.polls, tr.from, tr.to) {
		switch {
		case p.Value.Boot != tr.bootID:
		case t.contact.acknowledged[p.Value.Receipt]:
			longest, last = max(longest, p.At-last), p.At
		default:
			lost++
		}
	}
	return max(longest, tr.to-last), lost
}

// A mutedTrial is a boot of a new OS that polled undisturbed until a fault rebooted it, while another of its requests
// was refused every time. That can be its report, and so the history does not show whether it had committed.
type mutedTrial struct {
	stretch
	refused history.Request
}

func (t *timeline) mutedTrial(f fallback) (muted mutedTrial, ok bool) {
	i := slices.IndexFunc(t.faults, func(r history.Span) bool {
		return rebootsDevice(r) && r.Overlaps(f.before.Value.Began, f.after.At) && r.From >= f.before.Value.Began
	})
	if i < 0 {
		return muted, false
	}
	to := t.faults[i].From
	start := latest(t.starts, to)
	mutes := func(f history.Span) bool { return harness.Has(f, step.RefusesRequests|step.HoldsRequests) }
	disturbs := func(f history.Span) bool {
		return !mutes(f) && f.From != to && (f.From > start.At || !restartsDevice(f))
	}
	if start.Value.BootID != latest(t.starts, f.before.Value.Began).Value.BootID ||
		!t.faulted(start.At, to, mutes) || t.faulted(start.At, to, disturbs) {
		return muted, false
	}
	// A request that is held is recorded when the reboot ends it.
	for _, r := range between(t.requests, start.At, t.faults[i].To) {
		switch refused := r.Value.Status == 0 || r.Value.Status >= 400; {
		case refused && !ok:
			muted.refused, ok = r.Value, true
		case !refused && ok && r.At < to && r.Value.Path == muted.refused.Path:
			return muted, false
		}
	}
	muted.stretch = t.contactIn(start.At, to)
	return muted, ok
}
