package operator

import (
	"context"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/suites/internal/faults"
)

// This file lets time pass at once, where a wait would only sit it out. Work cannot be skipped, so
// that is done only while every program sleeps.

const (
	// breath is the sleep before each skip.
	breath = 100 * time.Millisecond
	// longestPiece is a skip that no request is likely to time out in.
	longestPiece = 4 * time.Second
	// piecesOfTerm is the share of a lease that may be skipped between two renewals. The second may have
	// been under way at the first skip, and client-go gives one up after two thirds of the term.
	piecesOfTerm = 4
	// These leaps outlast a timer of ten minutes or ten hours, with its jitter.
	minutes, hours = 12 * time.Minute, 12 * time.Hour
)

// nap is the real sleep with which skipped time makes a calm.
func (c config) nap() time.Duration { return max(c.calm/4, min(c.calm, breath)) }

// hurry skips a piece of time if the wait wants that, or a program waits for the lease of a dead leader.
func (s *stillness) hurry(ctx context.Context) {
	wanted := s.hurried
	for _, held := range s.leases {
		wanted = wanted || held.wanted || s.outlasts(held.holder) && s.hasStandby() && s.skipped < 2*s.d.terms[held.object]
	}
	if s.hurried = false; wanted && s.maySkip() {
		s.skip(ctx, s.piece())
	}
}

func (s *stillness) maySkip() bool {
	hindered := slices.ContainsFunc(s.d.world.InForce(), func(f history.Span) bool {
		outlasted := pauses(f) && s.outlasts(f.Node)
		return hinders(f) && !outlasted
	})
	return s.asleep.lasted >= breath && !s.busy && s.trouble == nil && !hindered && !faults.Outage(s.d.world)
}

func pauses(f history.Span) bool { return f.Bit && harness.Has(f, step.Freezes) }

// outlasts reports whether time may pass while a node is paused.
func (s *stillness) outlasts(node string) bool { return slices.Contains(s.paused, node) }

// Meanwhile implements harness.Waiter. It skips the term of a paused leader, since the scenario may be waiting for a takeover.
func (d *driver) Meanwhile(ctx context.Context) {
	s := d.newStillness()
	_ = d.world.Await(ctx, "the step to end", longestWait, func(ctx context.Context) (string, bool) {
		s.paused = nil
		for _, f := range d.world.InForce() {
			if pauses(f) && f.Node != "" {
				s.paused = append(s.paused, f.Node)
			}
		}
		if len(s.paused) > 0 {
			// The end of the step must not cut a stand-in's work short.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), d.deadline)
			defer cancel()
			s.round(ctx)
		}
		return "", false
	})
}

// piece is how much may be skipped with no leader losing its lease. It is zero until each has renewed it,
// or the program that will take it over has read it.
func (s *stillness) piece() time.Duration {
	piece := longestPiece
	for role, held := range s.leases {
		if held.holder == "" && !held.wanted {
			return 0
		}
		if s.outlasts(held.holder) {
			piece = min(piece, s.d.terms[held.object]/piecesOfTerm)
			continue
		}
		since := s.d.unbeaten[role]
		since.extend(held.beats, 0, 0)
		s.d.unbeaten[role] = since
		piece = min(piece, s.d.terms[held.object]/piecesOfTerm-since.skipped)
	}
	return piece
}

func (s *stillness) skip(ctx context.Context, by time.Duration) bool {
	d := s.d
	if by <= 0 || !d.world.Skip(ctx, by) {
		return false
	}
	for _, spell := range []*spell{&s.idle, &s.unchanged, &d.undisturbed} {
		spell.skipped += by
	}
	for role, since := range d.unbeaten {
		since.skipped += by
		d.unbeaten[role] = since
	}
	s.skipped, s.asleep.lasted = s.skipped+by, 0
	return true
}

// leap skips a long time whole, just after each leader has renewed its lease, and then calls look. It reports whether
// what that saw can be laid to timers alone. A standby would take the lease over, so with one there is no leap.
func (d *driver) leap(ctx context.Context, by time.Duration, look func() error) (bool, error) {
	s := d.newStillness()
	if s.round(ctx); d.requeue == 0 || s.absence != "" || s.hasStandby() {
		return false, nil
	}
	upsets, leapt := s.upsets, false
	// A wait that runs out only means that there is no leap.
	_ = d.world.Await(ctx, "a moment to skip", d.deadline, func(ctx context.Context) (string, bool) {
		if s.round(ctx); !s.maySkip() {
			// A program may never sleep.
			return "", s.unchanged.lasted >= s.rest()
		}
		if len(s.leases) == 0 || s.skipped > 0 && s.justRenewed() {
			leapt = s.skip(ctx, by)
			return "", true
		}
		// A piece brings on the renewals, which leaves the most time until the next.
		if piece := s.piece(); piece > 0 {
			return "", !s.skip(ctx, piece)
		}
		// A lease may never be renewed.
		return "", s.asleep.lasted >= readingCalms*s.calm
	})
	if !leapt {
		return false, context.Cause(ctx)
	}
	err := look()
	s.round(ctx)
	return err == nil && s.upsets == upsets, context.Cause(ctx)
}

func (s *stillness) hasStandby() bool {
	return slices.ContainsFunc(s.d.world.Nodes(everyRole), func(n harness.Node) bool {
		held, elected := s.leases[roleOf(n.Name())]
		return elected && held.holder != n.Name()
	})
}

// justRenewed is true if every lease has been renewed since the last skip.
func (s *stillness) justRenewed() bool {
	for role, held := range s.leases {
		if held.beats == s.d.unbeaten[role].mark {
			return false
		}
	}
	return true
}
