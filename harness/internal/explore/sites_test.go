package explore

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/faults"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/harness/suite"
)

// lingering marks the end of a workload's steps.
var lingering = history.Step{Verb: "sleep"}

// sitesOf reads those of the node db, with a disk and a link to the cluster, from the records of a scenario.
func sitesOf(records ...history.Record) []site {
	h, steps := &history.History{}, 0
	setup := []history.Record{history.Start{BootID: "1"}, history.DiskOp{Op: "mkdir"}, history.Scenario}
	for i, r := range slices.Concat(setup, records, []history.Record{history.Healing}) {
		if s, ok := r.(history.Step); ok && s != lingering {
			steps++
		}
		h.Add(time.Duration(i), "db", r)
	}
	at := func(on faults.Aim, link string) faults.Place {
		has := faults.Disk | faults.HTTP | faults.APIServer
		return faults.Place{Site: faults.Site{On: on, Has: has, Node: "db", Role: "db", Link: link}}
	}
	all := []faults.Place{at(faults.Node, ""), at(faults.Link, "l"), at(faults.Request, "l"), at(faults.Event, "l")}
	return sites(h, steps, all, []string{"db"})
}

func sweep(names []string, records ...history.Record) (all []suite.Point, words []string) {
	all = points(sitesOf(records...), names, time.Second)
	for _, p := range all {
		words = append(words, p.Words)
	}
	return all, words
}

func call(verb, resource, name string, status int) history.Request {
	method := map[string]string{"get": "GET", "list": "GET", "watch": "GET", "create": "POST", "update": "PUT"}[verb]
	return history.Request{
		Link: "l", Node: "db", Method: method, Path: "/" + resource + "/" + name,
		Verb: verb, Resource: resource, Name: name, Status: status,
	}
}

var put, wait = history.Step{Verb: "put"}, history.Step{Verb: "await-it"}

func TestASweepOfADiskLeavesOutWhatCannotDiffer(t *testing.T) {
	_, words := sweep([]string{"crash", "power-cut", "fail-disk"}, put,
		history.DiskOp{Op: "write", Path: "t"}, history.DiskOp{Op: "write", Path: "t"}, history.DiskOp{Op: "fsync", Path: "t"},
		history.DiskOp{Op: "rename", Path: "t", To: "f"}, history.DiskOp{Op: "fsync-dir", Path: "d"},
	)
	assert.Equal(t, []string{
		"crash just before the write of t",
		"fail-disk just before the write of t",
		"torn-write just after the write of t, before the write of t",
		"crash just before the write of t, after the write of t",
		"torn-write just after the write of t, before the sync of t",
		"power-cut just before the sync of t, after the write of t",
		"lose-data just before the sync of t, after the write of t",
		"fail-disk just before the sync of t, after the write of t",
		"crash just before the rename of t to f, after the sync of t",
		"lose-data just before the rename of t to f, after the sync of t",
		"fail-disk just before the rename of t to f, after the sync of t",
		"crash just after the rename of t to f, before the sync of the directory d",
		"lose-data just after the rename of t to f, before the sync of the directory d",
		"power-cut just before the sync of the directory d, after the rename of t to f",
		"fail-disk just before the sync of the directory d, after the rename of t to f",
		"crash just after the sync of the directory d",
		"power-cut just after the sync of the directory d",
		"lose-data just after the sync of the directory d",
	}, words)
}

func TestASweepOfRequestsTriesReadsTooAndNoLease(t *testing.T) {
	other := call("update", "pods", "a", 200)
	other.Node = "other"
	_, words := sweep(nil, put, other, call("update", "leases", "l", 200), call("create", "events", "e", 201),
		call("get", "pods", "a", 404), call("get", "pods", "b", 200), call("update", "pods", "a", 200))
	assert.Subset(t, words, []string{
		"fail-read just before the get of pods a (number 1 of its kind)",
		"fail-write just before the update of pods a (number 1 of its kind)",
		"crash just before the update of pods a (number 1 of its kind)",
		"drop-reply just after the update of pods a (number 1 of its kind)",
		"crash just after the update of pods a (number 1 of its kind)",
		"power-cut just after the update of pods a (number 1 of its kind)",
		"reboot before step 1",
		"reboot after the last step",
	})
	for _, w := range words {
		assert.NotRegexp(t, "leases|events|pods b|number 2|partition", w)
	}
}

func TestAKindThatIsNamedIsSweptThoughItIsNotUsually(t *testing.T) {
	all, words := sweep([]string{"partition"}, put, wait, put, wait)
	require.Equal(t, []string{"partition of l before step 1", "partition of l before step 3"}, words)
	assert.IsType(t, step.Partition{}, all[1].After[2][0])
	assert.Equal(t, []scenario.Step{step.Heal{Link: "l"}}, all[1].After[4])
}

func TestARequestIsCountedAsTheLinkCountsIt(t *testing.T) {
	write, list := call("update", "pods", "a", 200), call("list", "pods", "", 200)
	changed := func(q history.Request, change func(*history.Request)) history.Request { change(&q); return q }
	for name, c := range map[string]struct {
		first, second history.Request
		want          []string
	}{
		"accepted":      {write, write, []string{"before 1", "after 1", "before 2", "after 2"}},
		"a conflict":    {call("update", "pods", "a", 409), write, []string{"before 2", "after 1"}},
		"no reply":      {call("update", "pods", "a", 0), write, []string{"before 1", "before 2", "after 1"}},
		"a dry run":     {changed(write, func(q *history.Request) { q.DryRun = true }), write, []string{"before 2", "after 2"}},
		"of the status": {changed(write, func(q *history.Request) { q.Subresource = "status" }), write, []string{"before 1", "after 1", "before 1", "after 1"}},
		"a streamed list": {
			changed(list, func(q *history.Request) { q.Verb, q.StreamedList = "watch", true }), list,
			[]string{"before 1", "after 1", "before 2", "after 2"},
		},
	} {
		var got []string
		for _, s := range sitesOf(c.first, c.second) {
			if s.On == faults.Request {
				got = append(got, fmt.Sprint(s.When, " ", s.Request.Nth))
			}
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestTheRenewalsOfALockShiftNoCount(t *testing.T) {
	lock := call("update", "configmaps", "lock", 200)
	all, _ := sweep([]string{"drop-reply"}, put, lock, call("update", "configmaps", "a", 200), lock, lingering, lock, lock)
	require.Len(t, all, 2)
	match := step.RequestMatch{Link: "l", APIVerb: "update", Resource: "configmaps", Subresource: "-", Object: "a", Nth: 1}
	assert.Equal(t, []scenario.Step{step.DropReply{Name: pointName, RequestMatch: match}}, all[1].After[0])
}

func TestAWatchMissesAPassingStateADeletionAndTheNodesOwnWrites(t *testing.T) {
	event := func(kind, resource, version string) history.WatchEvent {
		return history.WatchEvent{Link: "l", Node: "db", Type: kind, Resource: resource, Name: "x", ResourceVersion: version}
	}
	child, status := call("create", "secrets", "x", 201), call("update", "databases", "x", 200)
	child.ResourceVersion, status.ResourceVersion = "2", "3"
	all, words := sweep([]string{"miss-events"},
		put, wait, event("ADDED", "databases", "1"), child, event("ADDED", "secrets", "2"), status, event("MODIFIED", "databases", "3"),
		put, event("DELETED", "databases", "4"), wait,
	)
	require.Equal(t, []string{
		"miss-events of databases from step 1 to step 3",
		"miss-events of secrets from step 1 to step 2",
		"miss-events of databases from step 3 to step 4",
	}, words)
	assert.IsType(t, step.HoldEvent{}, all[0].After[0][0])
	assert.Contains(t, all[0].After[3], step.EndWatch{Link: "l", Resource: "databases"})
}

func TestADiskOperationIsCountedAsItsRuleCountsIt(t *testing.T) {
	write, boot := history.DiskOp{Op: "write"}, history.Start{BootID: "2"}
	for name, c := range map[string]struct {
		records []history.Record
		want    []string
	}{
		"a restart in the same boot": {[]history.Record{put, write, put, history.Start{BootID: "1"}, write}, []string{"0: 1", "0: 2"}},
		"writes of the recovery":     {[]history.Record{put, write, put, boot, write, put, write}, []string{"0: 1", "1: 1", "1: 2"}},
		"writes of the shutdown":     {[]history.Record{put, put, write, write, boot, write, put, write}, []string{"0: 1", "0: 2", "2: 1"}},
	} {
		var got []string
		for _, s := range sitesOf(c.records...) {
			if s.On == faults.DiskOp {
				got = append(got, fmt.Sprint(s.set, ": ", s.Disk.Nth))
			}
		}
		assert.Equal(t, c.want, slices.Compact(got), name)
	}
}
