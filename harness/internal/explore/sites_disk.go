package explore

import (
	"fmt"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/faults"
	"github.com/aftershock/aftershock/harness/step"
)

// diskSites returns both sides of each disk operation. Replicas run the same program, so one disk stands for all.
func (r recording) diskSites() (all []site) {
	ops := slices.DeleteFunc(window[history.DiskOp](r.History), func(e history.Entry[history.DiskOp]) bool {
		return e.Lane != r.nodes[0]
	})
	seen := firsts{}
	for i, e := range ops {
		s, _ := r.at(faults.Node, "", e.At)
		s.On, s.Has, s.Node = faults.DiskOp, s.Has|faults.Disk, e.Lane
		s.First, s.Last = seen.is(s.set, e.Value.Op), i+1 == len(ops)
		s.Disk = step.DiskMatch{Op: e.Value.Op}
		if s.set, s.Disk.Nth = aim(r.History, ops[:i+1]); s.Disk.Nth == 0 {
			continue
		}
		before, after := s, s
		before.When, before.words = "before", "just before "+inWords(e.Value)
		after.When, after.words = "after", "just after "+inWords(e.Value)
		if i > 0 {
			before.words += ", after " + inWords(ops[i-1].Value)
		}
		if !s.Last {
			after.words += ", before " + inWords(ops[i+1].Value)
		}
		all = append(all, before, after)
	}
	return all
}

// aim returns how a rule finds the last of a node's operations: armed after some steps, as the nth of its kind, since
// temporary names differ from run to run. Nth is 0 if no rule can. Like the trace, a rule counts operations that fail.
func aim(h *history.History, ops []history.Entry[history.DiskOp]) (after, nth int) {
	last := ops[len(ops)-1]
	since := func(from time.Duration) (n int) {
		for _, e := range ops {
			if e.At >= from && e.Value.Op == last.Value.Op {
				n++
			}
		}
		return n
	}
	booted := lastBoot(h, last.Event)
	steps := history.All[history.Step](h)
	begun := slices.IndexFunc(steps, func(s history.Entry[history.Step]) bool { return s.At > booted })
	if begun < 0 {
		begun = len(steps)
	}
	// A rule's count starts again at a boot. Armed ahead of the boot's step, it misses none of the recovery's writes.
	nth = since(booted)
	switch {
	case begun == 0:
		return 0, nth
	case since(steps[begun-1].At)-nth < nth:
		return begun - 1, nth
	case begun < len(steps): // It would have fired before the boot.
		return begun, since(steps[begun].At)
	}
	return 0, 0
}

// lastBoot returns when the event's node last booted.
func lastBoot(h *history.History, event history.Event) (at time.Duration) {
	var id string
	for _, start := range history.All[history.Start](h) {
		if start.Lane == event.Lane && start.At <= event.At && start.Value.BootID != id {
			id, at = start.Value.BootID, start.At
		}
	}
	return at
}

func inWords(op history.DiskOp) string {
	switch op.Op {
	case "rename":
		return fmt.Sprintf("the rename of %s to %s", op.Path, op.To)
	case "fsync":
		return "the sync of " + op.Path
	case "fsync-dir":
		return "the sync of the directory " + op.Path
	case "create":
		return "the creation of " + op.Path
	default:
		return fmt.Sprintf("the %s of %s", op.Op, op.Path)
	}
}
