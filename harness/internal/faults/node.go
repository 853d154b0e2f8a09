package faults

import (
	"math/rand/v2"
	"time"

	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/step"
)

// anywhere is where a node can be struck: between two steps, or at an operation of its own.
const anywhere = Node | Request | DiskOp

var nodeRows = []Row{
	{
		Step: step.Crash{}, Doc: "Kills a node's processes and starts its program again. Unsynced writes are kept.",
		Effects: step.Restarts | step.Kills,
		Kinds: []Kind{{
			Weight: 9, On: anywhere,
			Swept: func(s Site) bool { return s.writes() || lastChance(s, !isSync(s)) },
			Make:  func(s Site, _ *rand.Rand) Fault { return once(step.Crash{Node: s.Node, At: s.trigger()}) },
		}},
	},
	{
		Step: step.Reboot{}, Doc: "Shuts a node down in order and boots it again. Its links are dark meanwhile.",
		Effects: step.Restarts | step.Boots,
		Kinds: []Kind{{
			Weight: 3, On: anywhere, Swept: func(s Site) bool { return s.On == Node && s.Has&Disk != 0 },
			Make: func(s Site, r *rand.Rand) Fault {
				return once(step.Reboot{Node: s.Node, At: s.trigger(), Reason: pick(r, "", "watchdog")})
			},
		}},
	},
	{
		Step:    step.PowerCut{},
		Doc:     "Kills a node's container and boots it again. Unsynced writes are lost, and peers see no close.",
		Effects: step.Restarts | step.Kills | step.Boots | step.LosesUnsynced,
		Kinds: []Kind{{
			Weight: 3, On: anywhere, Make: powerCut(""),
			// A write to the API server may promise what the disk does not yet hold.
			Swept: func(s Site) bool {
				return lastChance(s, isSync(s)) || s.writes() && s.When == after && s.Has&Disk != 0
			},
		}, {
			Name: "lose-data", Doc: "Cuts the power, and keeps the names of files without their unsynced data.",
			Weight: 3, On: anywhere, Needs: Disk, Make: powerCut("names"),
			Swept: func(s Site) bool { return lastChance(s, s.Disk.Op != "write" && s.Disk.Op != "fsync-dir") },
		}, {
			Name: "torn-write", Doc: "Cuts the power, and keeps all but the end of the last write.",
			Weight: 2, On: anywhere, Needs: Disk, Make: powerCut("torn"),
			Swept: func(s Site) bool { return s.Disk.Op == "write" && s.When == after },
		}, {
			Name: "stay-down", Doc: "Cuts the power, and leaves it off while the workload goes on.",
			Optional: true, Weight: 4, On: Node, Effects: step.Freezes, Unless: step.Freezes,
			Make: func(s Site, _ *rand.Rand) Fault {
				return until(step.PowerCut{Node: s.Node, StayDown: true}, step.Start{Node: s.Role})
			},
		}},
	},
	{Step: step.Start{}, Doc: "Gives a node that stays down its power back."},
	{
		Step: step.Pause{}, Doc: "Stops a node's processes until it is resumed. Its connections stay open.",
		Effects: step.Freezes,
		Kinds: []Kind{{
			Weight: 2, On: Node, Unless: step.Freezes | step.HoldsDisk,
			// It is ended by role, since an alias may stand for another node by then.
			Make: func(s Site, _ *rand.Rand) Fault { return until(step.Pause{Node: s.Node}, step.Resume{Node: s.Role}) },
		}, {
			Name: "lose-lease", Doc: "Pauses the leader at a write, which lands after another node has taken its lease.",
			Weight: 3, On: Request, Needs: APIServer | Standby, Unless: step.HoldsRequests, Swept: first,
			Make: loseLease,
			Fits: func(s Site) bool { return s.writes() && isBefore(s) && s.Request.Resource != Leases },
		}},
	},
	{Step: step.Resume{}, Doc: "Lets a paused node go on."},
	{Step: step.AwaitReady{}, Doc: "Waits until a node passes its readiness probe."},
}

func isSync(s Site) bool { return s.Disk.Op == "fsync" || s.Disk.Op == "fsync-dir" }

// lastChance picks among a disk's sites, given whether the operation changes what survives a fault. Of the moments that
// leave the same disk behind it takes the last, when the program has promised most. It adds the first after a rename,
// which commits, and the one after the last operation.
func lastChance(s Site, changes bool) bool {
	if isBefore(s) {
		return s.On == DiskOp && changes
	}
	return s.Last || s.Disk.Op == "rename" && changes
}

func powerCut(keep string) func(Site, *rand.Rand) Fault {
	return func(s Site, _ *rand.Rand) Fault {
		return once(step.PowerCut{Node: s.Node, Keep: keep, At: s.trigger()})
	}
}

const (
	// Leases is the resource by which leaders are elected.
	Leases = "leases"
	// takeover outlasts client-go's usual lease of 15 s, and the standby's next two tries.
	takeover = 25 * time.Second
)

// loseLease knows that the lease has passed on by the next update of one that succeeds, as the leader can make none.
func loseLease(s Site, _ *rand.Rand) Fault {
	taken := s.Name + "-takeover"
	update := step.RequestMatch{Link: s.Link, APIVerb: "update", Resource: Leases}
	return Fault{
		Begin: step.Pause{Node: s.Leader, At: s.trigger()},
		Then: []scenario.Step{
			s.release(),
			step.HoldRequest{Name: taken, RequestMatch: update, When: after},
			step.AwaitHit{Name: taken, Within: takeover},
			step.Release{Name: taken},
		},
		End: []scenario.Step{step.Resume{Node: s.Role}},
	}
}
