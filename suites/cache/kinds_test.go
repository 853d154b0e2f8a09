package cache

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/history"
)

func TestSignatures(t *testing.T) {
	undo := func(s *story) *story {
		return s.set("power-cut").
			add(history.Fault{ID: s.faults, Verb: "power-cut", Stage: history.Bit, Paths: []string{fileA}}).end("power-cut")
	}
	listed := func(r reply) reply {
		r.Scope, r.Verb, r.Status = kubelet, verbList, http.StatusOK
		return r
	}
	differs := func(have, want []object) *story { return begin().add(comparison{Difference: difference(have, want)}) }
	forged := object{Name: "a", UID: a1.UID, Version: 1, Digest: "forged"}
	for want, s := range map[string]*story{
		"offline-is-fresh/old version served":      begin().changes(a3).stale(),
		"offline-is-fresh/object missing":          warm().cut().miss("a"),
		"offline-is-fresh/lost in a power cut":     undo(warm()).cut().miss("a"),
		"offline-is-fresh/undone by a late list":   begin().changes(a3).list(2, a1, b2).stale(),
		"offline-is-fresh/lost after a disk error": warm().fails(fileA).cut().miss("a"),
		"offline-is-fresh/lost from a list in pages": begin().
			add(listed(reply{Paged: true, Version: 2, Objects: []object{a1, b2}})).quiet().cut().miss("a"),
		"deleted-stays-deleted/left out of a streamed list": begin().deletes(a3).
			add(listed(reply{Streamed: true, Version: 3})).stale(),
		"list-is-complete/empty list":                       begin().cut().list(0),
		"list-is-complete/partial list after lost files":    warm().tamper("remove-files", fileA).cut().list(2, b2),
		"no-invented-state/result of a dry run":             begin().reply(verbDryRun, "a", 200, 0, forged).get(forged),
		"cache-converges/informer keeps a deleted object":   differs([]object{a1}, nil),
		"cache-converges/informer lacks an object":          differs(nil, []object{a1}),
		"cache-converges/informer keeps another version":    differs([]object{a1}, []object{a3}),
		"memory-matches-disk/get is behind the disk":        begin().holds(a3).audit().get(a1).restart().get(a3),
		"memory-matches-disk/get goes back after a restart": begin().audit().get(a1).restart().miss("a"),
	} {
		require.Equal(t, []string{want}, s.signatures())
	}
}

func TestALossIsConfirmedOnlyIfItRestsOnAQuiet(t *testing.T) {
	require.True(t, lossRestsOnQuiet(&begin().changes(a3).stale().History))
	require.False(t, lossRestsOnQuiet(&begin().cut().list(0).History))
	require.Equal(t, noEvidence, begin().changes(a3).stale().add(lag{}).judge(t, "offline-is-fresh"))
}

func TestAReadThatTheAuditGetsNoAnswerToIsALoss(t *testing.T) {
	unanswered := func(ignored bool) *story {
		s := warm().cut()
		return s.add(reply{Scope: kubelet.named("a"), Verb: verbGet, Began: s.now, Ignored: ignored})
	}
	cases{
		"in the audit": {violated, unanswered(true)},
		"among faults": {noEvidence, unanswered(false)},
	}.run(t, "offline-is-fresh")
}

func TestAHoldLeavesTheSignatureAsItIsByChance(t *testing.T) {
	held := begin().inject("hold-disk").changes(a3).quiet().cut().get(a3).restart().get(a1)
	violations := offlineIsFresh(&held.History).Violations
	require.Len(t, violations, 1)
	require.Equal(t, "old version served", violations[0].Signature)
}

func TestAGetOfANewerVersionThanWasDeliveredMayBeRefused(t *testing.T) {
	answered := func(status int, wanted uint64) *story {
		s := warm().cut()
		return s.add(reply{
			Scope: kubelet.named("a"), Verb: verbGet, Began: s.now, Match: matchNotOlder, Wanted: wanted, Status: status,
		})
	}
	cases{
		"a newer one":        {noEvidence, answered(http.StatusGatewayTimeout, 2)},
		"the one delivered":  {violated, answered(http.StatusGatewayTimeout, 1)},
		"said not to be one": {violated, answered(http.StatusNotFound, 2)},
	}.run(t, "offline-is-fresh")
}
