package explore

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/suite"
	"github.com/aftershock/aftershock/harness/step"
)

func TestPointsLeaveOutWhatCannotDiffer(t *testing.T) {
	h := &history.History{}
	for i, r := range []history.Record{
		history.DiskOp{Op: "mkdir", Path: "before"}, history.Scenario,
		history.DiskOp{Op: "write", Path: "t"}, history.DiskOp{Op: "fsync", Path: "t"},
		history.DiskOp{Op: "rename", Path: "t", To: "f"}, history.DiskOp{Op: "fsync-dir", Path: "d"},
		history.Request{Node: "db", Verb: "get"}, history.Request{Node: "other", Verb: "update"},
		history.Request{Node: "db", Verb: "update", Resource: "leases", Method: "PUT", Path: "/l", Status: 200},
		history.Request{Node: "db", Verb: "update", Resource: "leases", Method: "PUT", Path: "/l", Status: 200},
		history.Request{Node: "db", Verb: "update", Resource: "secrets", Method: "PUT", Path: "/refused", Status: 409},
		history.Request{Node: "db", Verb: "update", Resource: "secrets", Method: "PUT", Path: "/s", Status: 200},
		history.Healing,
	} {
		h.Add(time.Duration(i), "db", r)
	}
	var words []string
	for _, p := range slices.Concat(diskPoints(h, "db"), requestPoints(h, "db", []string{"db"})) {
		words = append(words, p.Words)
	}
	assert.Equal(t, []string{
		"crash before the write of t",
		"power cut after the write of t, just before the sync of t",
		"power cut that keeps names after the write of t, just before the sync of t",
		"crash after the sync of t, just before the rename of t to f",
		"crash just after the rename of t to f, before the sync of the directory d",
		"power cut that keeps names after the sync of t, just before the rename of t to f",
		"power cut that keeps names just after the rename of t to f, before the sync of the directory d",
		"crash just after the sync of the directory d",
		"power cut after the rename of t to f, just before the sync of the directory d",
		"power cut just after the sync of the directory d",
		"power cut that keeps names just after the sync of the directory d",
		"crash just before PUT /l (number 1 of its kind)",
		"crash just after PUT /l (number 1 of its kind)",
		"crash just before PUT /s (number 2 of its kind)",
		"crash just after PUT /s (number 1 of its kind)",
	}, words)
}

func TestAPointAtAnObjectDoesNotCountWritesOfItsStatus(t *testing.T) {
	h := &history.History{}
	h.Add(0, "run", history.Scenario)
	for _, subresource := range []string{"status", ""} {
		h.Add(1, "db", history.Request{Node: "db", Verb: "update", Resource: "pods", Subresource: subresource, Status: 200})
	}
	h.Add(2, "run", history.Healing)
	points := requestPoints(h, "db", []string{"db"})
	require.Len(t, points, 4)
	assert.Equal(t, &step.RequestMatch{APIVerb: "update", Resource: "pods", Subresource: "-", Nth: 1}, points[2].After[0][0].(step.Crash).At.Request)
}

func recording(records ...history.Record) *history.History {
	h := &history.History{}
	for i, r := range slices.Concat([]history.Record{history.Start{BootID: "1"}, history.Scenario}, records) {
		h.Add(time.Duration(i), "db", r)
	}
	h.Add(time.Hour, "db", history.Healing)
	return h
}

// crashes returns the step after which each crash is armed, and its trigger.
func crashes(points []suite.Point, describe func(after int, at *step.Trigger) string) (all []string) {
	for _, p := range points {
		for after, steps := range p.After {
			if c, ok := steps[0].(step.Crash); ok {
				all = append(all, describe(after, c.At))
			}
		}
	}
	return all
}

func TestAWriteIsCountedAsTheLinkCountsIt(t *testing.T) {
	for name, c := range map[string]struct {
		first history.Request
		want  []string
	}{
		"accepted":          {history.Request{Resource: "pods", Status: 200}, []string{"before 1", "after 1", "before 2", "after 2"}},
		"a conflict":        {history.Request{Resource: "pods", Status: 409}, []string{"before 2", "after 1"}},
		"no reply":          {history.Request{Resource: "pods"}, []string{"before 1", "before 2", "after 1"}},
		"a dry run":         {history.Request{Resource: "pods", Status: 200, DryRun: true}, []string{"before 2", "after 2"}},
		"a refused dry run": {history.Request{Resource: "pods", Status: 422, DryRun: true}, []string{"before 2", "after 1"}},
		"a refused lease":   {history.Request{Resource: "leases", Status: 409}, []string{"before 2", "after 1"}},
	} {
		c.first.Node, c.first.Verb = "db", "update"
		h := recording(c.first, history.Request{Node: "db", Verb: "update", Resource: c.first.Resource, Status: 200})
		assert.Equal(t, c.want, crashes(requestPoints(h, "db", []string{"db"}), func(_ int, at *step.Trigger) string {
			return fmt.Sprint(at.When, " ", at.Request.Nth)
		}), name)
	}
}

func TestADiskOperationIsCountedAsItsRuleCountsIt(t *testing.T) {
	write, boot := history.DiskOp{Op: "write"}, history.Start{BootID: "2"}
	s1, s2, s3 := history.Step{Number: 1}, history.Step{Number: 2}, history.Step{Number: 3}
	for name, c := range map[string]struct {
		h    *history.History
		want []string
	}{
		"a restart in the same boot": {recording(s1, write, s2, history.Start{BootID: "1"}, write), []string{"0: 1", "0: 2"}},
		"writes of the recovery":     {recording(s1, write, s2, boot, write, s3, write), []string{"0: 1", "1: 1", "1: 2"}},
		"writes of the shutdown":     {recording(s1, s2, write, write, boot, write, s3, write), []string{"0: 1", "0: 2", "2: 1"}},
	} {
		got := crashes(diskPoints(c.h, "db"), func(after int, at *step.Trigger) string { return fmt.Sprint(after, ": ", at.Disk.Nth) })
		assert.Equal(t, c.want, slices.Compact(got), name)
	}
}
