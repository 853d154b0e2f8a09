package cache

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

// stale ends a story in which a3 was delivered with an offline get of the version before.
func (s *story) stale() *story { return s.quiet().cut().get(a1) }

func TestADiskErrorExcusesOnlyTheWriteThatItCanHaveHit(t *testing.T) {
	changed := func() *story { return begin().add(reply{Scope: scope{Client: "kube-proxy"}}).changes(a3) }
	cases{
		"its file":               {noEvidence, changed().fails(fileA).stale()},
		"its temporary file":     {noEvidence, changed().fails("kubelet/nodes.v1.core/%+a").stale()},
		"a database":             {noEvidence, changed().fails("cache.db").stale()},
		"another item of a list": {noEvidence, begin().holds(a3).list(3, a3, b2).fails(fileB).stale()},
		"another object's file":  {violated, changed().fails(fileB).stale()},
		"another client's files": {violated, changed().fails("kube-proxy/nodes.v1.core").stale()},
		"another resource":       {violated, changed().fails("kubelet/configmaps.v1.core").stale()},
		"it never bit":           {violated, changed().set("fail-disk").stale()},
		"it bit before":          {violated, begin().fails(fileA).changes(a3).stale()},
		"no room at the time":    {noEvidence, begin().set("fill-disk").changes(a3).end("fill-disk").stale()},
		"full later, to no harm": {violated, changed().set("fill-disk").end("fill-disk").stale()},
		"it fails another read":  {violated, changed().quiet().cut().fails(fileA).quiet().miss("a")},
	}.run(t, "offline-is-fresh")
}

func TestADiskErrorElsewhereHidesNoLostEvent(t *testing.T) {
	harness.Run(t, Suite(), harness.Scenario{
		Defects: []string{"drop-conflicting-event"}, Violates: []string{"offline-is-fresh"},
		Steps: []harness.Step{
			Create{Resource: nodes, Name: "a"}, Watch{Resource: nodes}, Settle{},
			step.HoldDisk{Name: "relist", Node: role, DiskMatch: step.DiskMatch{Op: "create"}},
			List{Resource: nodes}, step.AwaitHit{Name: "relist"},
			Update{Resource: nodes, Name: "a"}, AwaitWatch{}, step.Release{Name: "relist"},
			step.FailDisk{Name: "error", Node: role, DiskMatch: step.DiskMatch{Op: "create", Path: "kube-proxy/**"}},
			Get{Resource: nodes, Name: "a", Client: "kube-proxy"}, step.AwaitHit{Name: "error"},
		},
	})
}

func TestAnOldWatchDoesNotStretchAnExcuse(t *testing.T) {
	s := begin().fault("fail-disk")
	later := a3
	later.Asked = s.now + 1
	s.holds(later).add(event{Scope: kubelet.named("a"), Type: "MODIFIED", Object: later})
	require.Equal(t, violated, s.stale().judge(t, "offline-is-fresh"))
}

func TestOnlyAKillExcusesAPendingWrite(t *testing.T) {
	changed := func() *story { return begin().changes(a3) }
	cases{
		"a crash that missed":      {violated, changed().set("crash").end("crash").stale()},
		"dead at SIGTERM":          {violated, changed().add(history.Exit{Status: 143, Forced: true}).stale()},
		"a panic of its own":       {violated, changed().add(history.Exit{Status: 2}).stale()},
		"killed after the grace":   {noEvidence, changed().add(history.Exit{Status: 137, Forced: true}).stale()},
		"its disk is held":         {noEvidence, changed().inject("hold-disk").add(history.Exit{Forced: true}).stale()},
		"gives up at a disk error": {noEvidence, changed().fails(fileB).add(history.Exit{Status: 1}).stale()},
	}.run(t, "offline-is-fresh")
}

func TestARestartEndsTheExcuseOfTampering(t *testing.T) {
	removed := func() *story { return warm().tamper("remove-files", fileA) }
	cases{
		"it may remember it": {noEvidence, removed().get(a1).quiet().cut().reply(verbGet, "a", http.StatusNotFound, 0)},
		"it cannot":          {violated, removed().add(history.Start{}).get(a1).quiet().cut().miss("a")},
	}.run(t, "offline-is-fresh")
}

func TestTamperingInAnotherLayout(t *testing.T) {
	cases{
		"its file":       {noEvidence, warm().tamper("remove-files", "nodes/a.json").cut().miss("a")},
		"another's file": {violated, warm().tamper("remove-files", "nodes/b.json").cut().miss("a")},
	}.run(t, "offline-is-fresh")
}

func TestARestoreExcusesOnlyWhatItRewound(t *testing.T) {
	snapshot := history.Step{Verb: "snapshot-etcd"}
	cases{
		"changed since":   {noEvidence, begin().add(snapshot).changes(a3).quiet().fault("restore-etcd").stale()},
		"changed before":  {violated, begin().changes(a3).add(snapshot).quiet().fault("restore-etcd").stale()},
		"all is dropped":  {noEvidence, warm().add(snapshot).fault("restore-etcd").cut().miss("a")},
		"delivered again": {violated, warm().add(snapshot).fault("restore-etcd").get(a1).quiet().cut().miss("a")},
	}.run(t, "offline-is-fresh")
	cases{
		"a part": {violated, warm().add(snapshot).fault("restore-etcd").cut().list(2, a1)},
	}.run(t, "list-is-complete")
}

func TestAListMayComeFromMemory(t *testing.T) {
	listed := func(s *story) *story { return s.cut().list(3, a3) }
	cases{
		"killed before its write": {noEvidence, listed(begin().changes(a3)).fault("crash").restart().get(a1)},
		"its file was gone":       {noEvidence, listed(warm().tamper("remove-files", fileA)).restart().miss("a")},
		"given time at a reboot":  {violated, listed(begin().changes(a3)).fault("reboot").restart().get(a1)},
	}.run(t, "stored-stays-readable")
}
