package draw

import (
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/step"
)

// When returns the side of an operation on which a trap acts.
func (s *Script) When() string { return Pick(s, "before", "after") }

// Partition returns a cut of a link. It is a stall with the given probability, and otherwise a refusal, which a program
// notices without waiting for a timeout.
func (s *Script) Partition(link string, stall float64) step.Partition {
	if !s.Chance(stall) {
		return step.Partition{Link: link, Mode: "refuse"}
	}
	return step.Partition{Link: link, Mode: "stall", Direction: Pick(s, "", "", "to-server", "to-client")}
}

// SlowLink injects a delay or a limit that a program should ride out.
func (s *Script) SlowLink(link string) {
	delay := time.Duration(10+s.IntN(40)) * 2 * time.Millisecond
	s.Inject(Pick[harness.Step](s,
		step.Latency{Link: link, Delay: delay, Jitter: delay / 2},
		step.Bandwidth{Link: link, KBPerSecond: 20 + s.IntN(80)},
	), step.Heal{Link: link})
}

// Slowed reports whether SlowLink is in force.
func (s *Script) Slowed() bool { return s.Under(step.Latency{}, step.Bandwidth{}) }

// PowerCut returns a power cut with any outcome for what was not synced.
func (s *Script) PowerCut(node string, at *step.Trigger) step.PowerCut {
	return step.PowerCut{Node: node, At: at, Keep: Pick(s, "nothing", "names", "torn")}
}

// Restart returns one of the faults that start a node's program again: at the trigger, or now if that is nil.
func (s *Script) Restart(node string, at *step.Trigger) harness.Step {
	crash, cut := step.Crash{Node: node, At: at}, s.PowerCut(node, at)
	return Pick[harness.Step](s, crash, crash, cut, cut, step.Reboot{Node: node, At: at})
}

// DiskOp returns a match for one of the next few operations that change a disk. It knows no program's layout.
func (s *Script) DiskOp() step.DiskMatch {
	if s.Chance(0.3) {
		return step.DiskMatch{Nth: 1 + s.IntN(Pick(s, 5, 5, 12))}
	}
	return step.DiskMatch{Op: Pick(s, "create", "write", "fsync", "rename", "fsync-dir"), Nth: Pick(s, 1, 1, 1, 2)}
}

// HoldDisk holds a disk operation that the cause brings about.
func (s *Script) HoldDisk(node string, cause func()) {
	s.trap(func(name string) harness.Step {
		return step.HoldDisk{Name: name, Node: node, DiskMatch: s.DiskOp(), When: s.When()}
	}, cause)
}

// FailDisk fails disk operations that the cause brings about.
func (s *Script) FailDisk(node string, cause func()) {
	s.fail(func(name string, times int) harness.Step {
		return step.FailDisk{Name: name, Node: node, DiskMatch: s.DiskOp(), Error: Pick(s, "EIO", "ENOSPC"), Times: times}
	}, cause)
}

// fail sets a failure that happens once or, less often, also to the next tries.
func (s *Script) fail(fault func(name string, times int) harness.Step, cause func()) {
	if s.Chance(0.75) {
		s.trip(func(name string) harness.Step { return fault(name, 0) }, cause)
	} else {
		s.trap(func(name string) harness.Step { return fault(name, 2+s.IntN(3)) }, cause)
	}
}

// FillDisk leaves no room for a write that the cause brings about.
func (s *Script) FillDisk(node string, cause func()) {
	name := s.TrapName()
	s.Inject(step.FillDisk{Name: name, Node: node}, step.FreeDisk{Node: node})
	s.Spring(name, cause)
}

// HoldRequest holds a request that the cause brings about or, more often, its reply, which grows stale meanwhile.
func (s *Script) HoldRequest(m step.RequestMatch, cause func()) {
	s.trap(func(name string) harness.Step {
		return step.HoldRequest{Name: name, RequestMatch: m, When: Pick(s, "before", "after", "after")}
	}, cause)
}

// BreakRequest loses the reply to a request that the cause brings about, or answers it with one of the statuses.
func (s *Script) BreakRequest(m step.RequestMatch, cause func(), statuses ...int) {
	if s.Chance(0.4) {
		s.trip(func(name string) harness.Step { return step.DropReply{Name: name, RequestMatch: m} }, cause)
		return
	}
	s.fail(func(name string, times int) harness.Step {
		return step.FailRequest{Name: name, RequestMatch: m, Status: Pick(s, statuses...), Times: times}
	}, cause)
}

// HoldEvent holds a watch event that the cause brings about.
func (s *Script) HoldEvent(m step.EventMatch, cause func()) {
	s.trap(func(name string) harness.Step { return step.HoldEvent{Name: name, EventMatch: m} }, cause)
}

// ControlPlane returns the kind that stops the API server or compacts etcd. Either restarts the API server, which takes
// as long as all the rest of a run, so a run has it once at most.
func (s *Script) ControlPlane(weight int) Kind {
	return Kind{
		Weight: weight,
		Unless: func() bool { return s.has(step.StopAPIServer{}, step.CompactEtcd{}) },
		Add: func() {
			if s.Chance(0.4) {
				s.Add(step.CompactEtcd{})
			} else {
				s.Inject(step.StopAPIServer{}, step.StartAPIServer{})
			}
		},
	}
}
