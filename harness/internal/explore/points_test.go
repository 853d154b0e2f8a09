package explore

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

func TestPointsLeaveOutWhatCannotDiffer(t *testing.T) {
	h := &history.History{}
	for i, r := range []history.Record{
		history.DiskOp{Op: "mkdir", Path: "before"}, history.Scenario,
		history.DiskOp{Op: "write", Path: "t"}, history.DiskOp{Op: "fsync", Path: "t"},
		history.DiskOp{Op: "rename", Path: "t", To: "f"}, history.DiskOp{Op: "fsync-dir", Path: "d"},
		history.Request{Node: "db", Verb: "get"}, history.Request{Node: "other", Verb: "update"},
		history.Request{Node: "db", Verb: "update", Resource: "leases", Method: "PUT", Path: "/l"},
		history.Request{Node: "db", Verb: "update", Resource: "leases", Method: "PUT", Path: "/l"},
		history.Request{Node: "db", Verb: "update", Resource: "secrets", Method: "PUT", Path: "/refused", Status: 409},
		history.Request{Node: "db", Verb: "update", Resource: "secrets", Method: "PUT", Path: "/s"},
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
		"crash just after PUT /s (number 2 of its kind)",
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
