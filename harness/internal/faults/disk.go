package faults

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/step"
)

// damage is the group of the faults that destroy what a program had safely stored.
const damage = "damage"

var diskRows = []Row{
	{
		Step: step.HoldDisk{}, Doc: "Holds a disk operation until it is released.", Needs: Disk, Effects: step.HoldsDisk,
		Kinds: []Kind{{Weight: 9, On: DiskOp, Make: func(s Site, _ *rand.Rand) Fault {
			return until(step.HoldDisk{Name: s.Name, Node: s.Node, DiskMatch: s.Disk, When: s.When}, s.release())
		}}},
	},
	{
		Step: step.FailDisk{}, Doc: "Fails a disk operation.", Needs: Disk, Effects: step.FailsDisk,
		Kinds: []Kind{{Weight: 9, On: DiskOp, Fits: isBefore, Swept: first, Make: func(s Site, r *rand.Rand) Fault {
			errno := pick(r, "EIO", "ENOSPC")
			return failure(s, r, func(times int) scenario.Step {
				return step.FailDisk{Name: s.Name, Node: s.Node, DiskMatch: s.Disk, Error: errno, Times: times}
			})
		}}, {
			Name: "fail-disk-read", Doc: "Crashes a node, and fails one of the reads of its disk that follow.",
			Weight: 3, On: Node, Effects: step.Restarts | step.Kills, Unless: step.Freezes | step.HoldsDisk,
			Swept: always, Make: unreadable,
		}},
	},
	{
		Step: step.FillDisk{}, Doc: "Leaves no room on a node's disks until they are freed.",
		Needs: Disk, Effects: step.FillsDisk,
		Kinds: []Kind{{Weight: 3, On: DiskOp, Fits: isBefore, Make: func(s Site, _ *rand.Rand) Fault {
			return until(step.FillDisk{Name: s.Name, Node: s.Node}, step.FreeDisk{Node: s.Role})
		}}},
	},
	{Step: step.FreeDisk{}, Doc: "Makes room on a node's disks again.", Needs: Disk},
	{
		Step: step.RemoveFiles{}, Doc: "Deletes files and directories behind a node's back.",
		Needs: Disk, Effects: step.RemovesFiles,
		Kinds: []Kind{{Optional: true, Group: damage, Weight: 4, On: Node, Make: func(s Site, r *rand.Rand) Fault {
			return once(step.RemoveFiles{Node: s.Node, Path: glob(s, r, "", "", "*/", "**/")})
		}}},
	},
	{
		Step: step.TruncateFiles{}, Doc: "Cuts files short behind a node's back.",
		Needs: Disk, Effects: step.TruncatesFiles,
		Kinds: []Kind{{Optional: true, Group: damage, Weight: 4, On: Node, Make: func(s Site, r *rand.Rand) Fault {
			return once(step.TruncateFiles{Node: s.Node, Path: glob(s, r, "*/", "**/"), Size: r.IntN(3) * 20})
		}}},
	},
	{
		Step: step.AgeFiles{}, Doc: "Moves the modification time of files into the past.",
		Needs: Disk, Effects: step.AgesFiles,
		Kinds: []Kind{{Optional: true, Weight: 5, On: Node, Make: func(s Site, r *rand.Rand) Fault {
			return once(step.AgeFiles{Node: s.Node, Path: "**", By: pick(r, 2*day, 40*day, 400*day, 4000*day)})
		}}},
	},
	{Step: step.SnapshotDisk{}, Doc: "Saves what is synced on a node's disks.", Needs: Disk},
	{
		Step: step.RestoreDisk{}, Doc: "Shuts the nodes of a snapshot down, takes their disks back to it, and boots them.",
		Effects: step.RewindsDisk | step.Restarts | step.Boots,
		Kinds: []Kind{{Optional: true, Weight: 4, On: Node, Needs: Disk, Make: func(s Site, _ *rand.Rand) Fault {
			snapshot := step.SnapshotDisk{Name: s.Name, Node: s.Node}
			return until(snapshot, step.RestoreDisk{Name: s.Name}, step.AwaitReady{Node: s.Role})
		}}},
	},
}

// unreadable has a start meet the error, since that is when a program reads most, and may take it for an empty disk.
func unreadable(s Site, r *rand.Rand) Fault {
	read := step.DiskMatch{Op: pick(r, "open", "open", "read", "read-dir"), Nth: pick(r, 0, 0, 2, 3)}
	if s.First { // A sweep has one try, and does not know how many files a start reads.
		read = step.DiskMatch{Op: "open"}
	}
	f := until(step.FailDisk{Name: s.Name, Node: s.Node, DiskMatch: read}, s.release())
	f.Then = []scenario.Step{step.Crash{Node: s.Node}, step.AwaitReady{Node: s.Role}}
	return f
}

// glob knows nothing of a disk's layout. It matches what is named after an object or, at one of the depths, any name or
// those on one side of a letter.
func glob(s Site, r *rand.Rand, depths ...string) string {
	if s.Object != "" && !strings.ContainsAny(s.Object, "*?[]{}\\/") && r.IntN(3) > 0 {
		return "**/" + s.Object
	}
	letter := 'a' + r.IntN(26)
	return pick(r, depths...) + pick(r, "*", fmt.Sprintf("[a-%c]*", letter), fmt.Sprintf("[%c-z]*", letter))
}
