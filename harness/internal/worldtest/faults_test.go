package worldtest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

const link = "front-back"

// run passes only if every answer is as wanted and every fault proves that it bit.
func run(t *testing.T, steps ...harness.Step) {
	t.Helper()
	t.Parallel()
	harness.Run(t, notesSuite(), harness.Scenario{Steps: steps})
}

func front(path, want string) call { return call{Node: "front", Path: path, Want: want} }
func back(path, want string) call  { return call{Node: "back", Path: path, Want: want} }

var backIsReady = step.AwaitReady{Node: "back"}

func TestANodeReachesItsPeerOnlyThroughTheLink(t *testing.T) {
	run(t,
		front("/peer?to=/user", "200 1234"),
		// On every engine, the default route is by the last address of the node's network, which nothing has.
		front("/route", "via E"),
		bypass{},
		step.Partition{Link: link},
		front("/peer?to=/user&wait=300ms", "unreachable"),
		bypass{},
	)
}

func TestLinkFaults(t *testing.T) {
	run(t,
		step.Partition{Link: link, Direction: "to-client"},
		send(front("/peer?to=/write&name=a&text=one-way", "200 ok")),
		poll(back("/read?name=a", "[one-way]")),
		step.Heal{Link: link}, join{},

		step.Partition{Link: link, Mode: "refuse"},
		front("/peer?to=/user", "unreachable"),
		// The refusal hides these from the probe until the heal.
		step.Latency{Link: link, Delay: 400 * time.Millisecond, Jitter: 10 * time.Millisecond},
		step.Bandwidth{Link: link, KBPerSecond: 100},
		step.Heal{Link: link},

		step.Latency{Link: link, Delay: 200 * time.Millisecond},
		front("/peer?to=/user&wait=300ms", "unreachable"),
		step.Heal{Link: link},

		step.HoldDisk{Name: "open", Node: "back", DiskMatch: step.DiskMatch{Op: "create"}},
		send(front("/peer?to=/write&name=b", "unreachable")),
		step.AwaitHit{Name: "open"},
		step.Reset{Link: link}, join{},
	)
}

func TestRequestFaults(t *testing.T) {
	writes := step.RequestMatch{Link: link, Path: "/write"}
	second := step.RequestMatch{Link: link, Path: "/user", Nth: 2}
	run(t,
		step.FailRequest{RequestMatch: second, Status: 503, Times: 2},
		front("/peer?to=/user", "200"),
		front("/peer?to=/user", "503"),
		front("/peer?to=/user", "503"),
		front("/peer?to=/user", "200"),

		step.DropReply{RequestMatch: writes},
		front("/peer?to=/write&name=a&text=landed", "unreachable"),
		back("/read?name=a", "[landed]"),

		step.HoldRequest{Name: "late", RequestMatch: writes},
		send(front("/peer?to=/write&name=a&text=late", "200 ok")),
		step.AwaitHit{Name: "late"},
		back("/read?name=a", "[landed]"),
		step.Release{Name: "late"},
		poll(back("/read?name=a", "[late]")), join{},
	)
}

func TestWhatEachRestartKeeps(t *testing.T) {
	run(t,
		back("/read?name=shipped", "[old]"),
		back("/write?name=a&text=1", "ok"),
		step.Crash{Node: "back"}, backIsReady,
		back("/read?name=a", "[1]"),
		back("/env?name=REASON", "first"),

		step.Reboot{Node: "back", Reason: "watchdog"}, backIsReady,
		back("/read?name=a", "[1]"),
		back("/env?name=REASON", "watchdog"),

		back("/write?name=a&text=2", "ok"),
		step.PowerCut{Node: "back"}, backIsReady,
		back("/read?name=a", "[1]"),

		back("/write?name=b&text=synced&sync", "ok"),
		back("/write?name=a&text=3", "ok"),
		step.PowerCut{Node: "back", Keep: "names"}, backIsReady,
		back("/read?name=a", "[]"),
		back("/read?name=b", "[synced]"),

		step.Pause{Node: "back"},
		front("/peer?to=/user&wait=300ms", "unreachable"),
		step.Resume{Node: "back"},
	)
}

func TestNoNodeOfARoleComesBackBeforeAllAreDown(t *testing.T) {
	t.Parallel()
	s := notesSuite()
	s.Roles[1].Replicated = true
	s.Reference = append(s.Reference, "    replicas: 2\n"...)
	s.Invariants = append(s.Invariants, harness.Invariant{Name: "all-are-down", Check: func(h *history.History) (j harness.Judgement) {
		// Three nodes start, and then two of them again.
		exits, starts := history.All[history.Exit](h), history.All[history.Start](h)
		if len(exits) != 2 || len(starts) != 3+2 || starts[3].At < exits[1].At {
			j.Violatef(nil, "the exits were %v and the starts %v", exits, starts)
		}
		return j
	}})
	harness.Run(t, s, harness.Scenario{Steps: []harness.Step{back("/ignore-sigterm", "ok"), step.Reboot{Node: "back"}}})
}

func TestFreeingOneDiskOfARoleLeavesTheOthersFull(t *testing.T) {
	t.Parallel()
	s := notesSuite()
	s.Roles[1].Replicated = true
	s.Reference = append(s.Reference, "    replicas: 2\n"...)
	harness.Run(t, s, harness.Scenario{Steps: []harness.Step{
		step.FillDisk{Node: "back"},
		step.FreeDisk{Node: "back-2"},
		back("/write?name=a&text=1", "no space left"),
		step.FreeDisk{Node: "back-1"},

		step.FillDisk{Node: "back"},
		back("/write?name=a&text=1", "no space left"),
		step.FreeDisk{Node: "back-1"},
		back("/write?name=a&text=1", "ok"),
	}})
}

func TestAProgramThatExitsIsStartedAgain(t *testing.T) {
	run(t,
		front("/exit?status=1", "no answer"),
		poll(front("/env?name=REASON", "first")),
		front("/exit?status=75", "no answer"),
		poll(front("/env?name=REASON", "requested")),
	)
}

func TestDiskFaults(t *testing.T) {
	run(t,
		step.FailDisk{Node: "back", DiskMatch: step.DiskMatch{Op: "rename", Path: "a"}},
		step.FillDisk{Node: "back"},
		// Both outlast the boot that they were set in.
		step.Reboot{Node: "back"}, backIsReady,
		back("/write?name=a&text=1", "no space left"),
		step.FreeDisk{Node: "back"},
		back("/write?name=a&text=1", "input/output error"),
		back("/write?name=a&text=123", "ok"),

		step.TruncateFiles{Node: "back", Path: "a", Size: 2},
		back("/read?name=a", "[12]"),
		step.AgeFiles{Node: "back", Path: "**", By: time.Hour},
		step.RemoveFiles{Node: "back", Path: "a"},
		back("/read?name=a", "no such file"),
	)
}

func TestANodeStaysDownUntilItIsStartedAndItsDiskCanGoBack(t *testing.T) {
	run(t,
		back("/write?name=a&text=1", "ok"),
		step.Reboot{Node: "back"}, backIsReady,
		step.SnapshotDisk{Name: "nightly", Node: "back"},
		back("/write?name=a&text=2&sync", "ok"),
		step.RestoreDisk{Name: "nightly"}, backIsReady,
		back("/read?name=a", "[1]"),
		back("/env?name=REASON", "restore"),

		back("/write?name=b&text=3&sync", "ok"),
		step.PowerCut{Node: "back", StayDown: true},
		step.RestoreDisk{Name: "nightly"},
		back("/user", "no answer"),
		front("/peer?to=/user&wait=300ms", "unreachable"),
		step.Start{Node: "back"}, backIsReady,
		front("/peer?to=/read&name=b", "no such file"),

		// The healing starts it for the audit.
		step.PowerCut{Node: "back", StayDown: true},
	)
}

func TestARestartEndsAHold(t *testing.T) {
	t.Parallel()
	c := newCommand(t, "hold-disk: {name: h, node: back}, send: {node: back, path: /write?name=a}, await-hit: {name: h}, reboot: {node: back}")
	c.finish(0)
	assert.Contains(t, c.read("history.jsonl"), "hold-disk healed: ended by the restart")
}

func TestArmedFaults(t *testing.T) {
	rename := &step.DiskMatch{Op: "rename", Nth: 2}
	write := &step.RequestMatch{Link: link, Path: "/write"}
	fired := step.AwaitHit{Name: "it"}
	done := step.Release{Name: "it"}
	run(t,
		step.Crash{Node: "back", At: &step.Trigger{Name: "it", Disk: rename}},
		back("/write?name=a&text=1", "ok"),
		back("/write?name=a&text=2", "no answer"),
		fired, done, backIsReady,
		back("/read?name=a", "[1]"),

		step.PowerCut{Node: "back", Keep: "names", At: &step.Trigger{Name: "it", Disk: rename, When: "after"}},
		back("/write?name=a&text=3&sync", "ok"),
		back("/write?name=a&text=4&sync", "no answer"),
		fired, done, backIsReady,
		back("/read?name=a", "[4]"),

		step.Crash{Node: "front", At: &step.Trigger{Name: "it", Request: write}},
		front("/peer?to=/write&name=a&text=5", "no answer"),
		fired, done, step.AwaitReady{Node: "front"},
		back("/read?name=a", "[4]"),

		step.Reboot{Node: "front", At: &step.Trigger{Name: "it", Request: write, When: "after"}},
		front("/peer?to=/write&name=a&text=6", ""),
		fired, done, step.AwaitReady{Node: "front"},
		back("/read?name=a", "[6]"),

		step.Pause{Node: "front", At: &step.Trigger{Name: "it", Request: write}},
		send(front("/peer?to=/write&name=a&text=7", "200 ok")),
		fired,
		back("/read?name=a", "[6]"),
		step.Resume{Node: "front"},
		poll(back("/read?name=a", "[7]")), join{},
	)
}
