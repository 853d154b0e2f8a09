package cache

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/history"
)

var a1, b2, a3 = at("a", 1), at("b", 2), at("a", 3)

const fileA, fileB = "kubelet/nodes.v1.core/a", "kubelet/nodes.v1.core/b"

func warm() *story { return begin().list(2, a1, b2).quiet() }

func TestTheBugTheProposedFixAndTheCureAreToldApart(t *testing.T) {
	for name, c := range map[string]struct {
		memory, disk object
		want         []string
	}{
		"bug":          {a3, a1, []string{"memory-matches-disk", "offline-is-fresh"}},
		"proposed fix": {a1, a1, []string{"offline-is-fresh"}},
		"cure":         {a3, a3, nil},
	} {
		s := begin().inject("hold-disk").list(2, a1, b2).changes(a3).audit().get(c.memory).list(2, c.disk, b2).restart().get(c.disk)
		var broken []string
		for _, inv := range invariants {
			if s.judge(t, inv.Name) == violated {
				broken = append(broken, inv.Name)
			}
		}
		require.Equal(t, c.want, broken, name)
	}
}

func TestMemoryMatchesDisk(t *testing.T) {
	cases{
		"all agree":            {held, warm().audit().get(a1).list(2, a1, b2).restart().get(a1)},
		"a list may fail":      {held, warm().audit().get(a1).reply(verbList, "", http.StatusServiceUnavailable, 0).restart().get(a1)},
		"the list differs":     {violated, warm().changes(a3).audit().get(a3).list(2, a1, b2)},
		"only memory had it":   {violated, warm().audit().get(a1).restart().miss("a")},
		"the file was removed": {noEvidence, warm().tamper("remove-files", fileA).audit().get(a1).restart().miss("a")},
		"cut short":            {noEvidence, warm().audit().get(a1)},
	}.run(t, "memory-matches-disk")
}

func TestOfflineIsFresh(t *testing.T) {
	changed := func() *story { return begin().changes(a3) }
	cases{
		"fresh":                     {held, changed().quiet().cut().get(a3)},
		"never delivered":           {held, warm().holds(a3).quiet().cut().get(a1)},
		"stale":                     {violated, changed().quiet().cut().get(a1)},
		"missing":                   {violated, changed().quiet().cut().miss("a")},
		"a reboot is no excuse":     {violated, changed().fault("reboot").add(history.Exit{Forced: true}).quiet().cut().get(a1)},
		"a power cut after quiet":   {violated, changed().quiet().fault("power-cut").quiet().cut().get(a1)},
		"an earlier disk error":     {violated, begin().fault("fail-disk").changes(a3).quiet().cut().get(a1)},
		"newer than the tampering":  {violated, begin().tamper("remove-files", fileA).changes(a3).quiet().cut().get(a1)},
		"not yet quiet":             {noEvidence, changed().cut().get(a1)},
		"online":                    {noEvidence, changed().quiet().get(a1)},
		"restarted and not noticed": {noEvidence, changed().quiet().cut().add(history.Start{}).miss("a")},
		"a crash during the write":  {noEvidence, changed().fault("crash").quiet().cut().get(a1)},
		"a kill during the write":   {noEvidence, changed().add(history.Exit{Status: 137}).quiet().cut().get(a1)},
		"a full disk":               {noEvidence, changed().fault("fill-disk").quiet().cut().get(a1)},
		"removed":                   {noEvidence, changed().quiet().tamper("remove-files", fileA).cut().miss("a")},
		"since deleted":             {noEvidence, changed().quiet().deletes(at("a", 4)).cut().miss("a")},
		"etcd restored":             {noEvidence, changed().quiet().fault("restore-etcd").cut().get(a1)},
		"a dry run":                 {noEvidence, begin().reply(verbDryRun, "a", http.StatusOK, 0, a1).quiet().cut().miss("a")},
	}.run(t, "offline-is-fresh")
}

func TestStoredStaysReadable(t *testing.T) {
	served := func() *story { return begin().changes(a3).quiet().cut().list(3, a3) }
	cases{
		"kept":                  {held, served().restart().get(a3)},
		"gone":                  {violated, served().fault("power-cut").restart().miss("a")},
		"older":                 {violated, served().restart().get(a1)},
		"got in a cut-off life": {violated, begin().cut().restart().get(a3).restart().miss("a")},
		"perhaps from memory":   {noEvidence, begin().cut().get(a3).restart().miss("a")},
		"no restart":            {noEvidence, served().get(a3)},
		"truncated":             {noEvidence, served().tamper("truncate-files", fileA).restart().miss("a")},
		"the read failed":       {noEvidence, served().restart().inject("fill-disk").miss("a")},
	}.run(t, "stored-stays-readable")
}

func TestNoInventedState(t *testing.T) {
	forged := a1
	forged.Digest = "forged"
	cases{
		"real":              {held, warm()},
		"other content":     {violated, begin().get(forged)},
		"in an event":       {violated, begin().event("MODIFIED", forged)},
		"no version":        {violated, begin().get(at("c", 0))},
		"another's version": {violated, begin().get(at("a", 2))},
		"not whole":         {violated, begin().add(reply{Scope: kubelet, Verb: verbList, Status: http.StatusOK, Garbled: true})},
		"a future version":  {violated, begin().get(a3).add(comparison{Scope: kubelet})},
		"not yet followed":  {noEvidence, begin().get(a3)},
		"in a gap":          {noEvidence, begin().get(a3).add(gap{Resource: nodes, After: 2, UpTo: 5}).holds(at("a", 5))},
		"a dry run":         {noEvidence, begin().reply(verbDryRun, "a", http.StatusOK, 0, forged)},
	}.run(t, "no-invented-state")
}

func TestDeletedStaysDeleted(t *testing.T) {
	deleted := func() *story { return warm().deletes(a3).event("DELETED", a3) }
	reborn := object{Name: "a", UID: "another", Version: 4}
	cases{
		"gone":               {held, deleted().quiet().cut().miss("a")},
		"made again":         {held, deleted().changes(reborn).quiet().cut().get(reborn)},
		"back":               {violated, deleted().quiet().cut().list(2, a1, b2)},
		"left out of a list": {violated, warm().deletes(a3).list(3, b2).quiet().cut().get(a1)},
		"never delivered":    {noEvidence, warm().deletes(a3).quiet().cut().get(a1)},
		"a power cut":        {noEvidence, deleted().fault("power-cut").quiet().cut().get(a1)},
	}.run(t, "deleted-stays-deleted")
}

func TestListIsComplete(t *testing.T) {
	c3 := at("c", 3)
	cases{
		"whole":                  {held, warm().cut().list(2, a1, b2)},
		"whole but old":          {held, warm().holds(c3).cut().list(2, a1, b2)},
		"less a deletion":        {held, warm().deletes(a3).cut().list(2, b2)},
		"an error":               {held, begin().cut().reply(verbList, "", http.StatusServiceUnavailable, 0)},
		"the relist was lost":    {held, warm().holds(c3).list(3, a1, b2, c3).fault("crash").quiet().cut().list(2, a1, b2)},
		"the reply was lost":     {held, begin().add(listing{kubelet}).holds(c3).cut().list(2, a1, b2)},
		"wiped, then a late one": {held, warm().add(listing{kubelet}).holds(c3).list(3, a1, b2, c3).quiet().tamper("remove-files", "kubelet").cut().list(2, a1, b2)},
		"wiped, with none late":  {violated, warm().holds(c3).list(3, a1, b2, c3).quiet().tamper("remove-files", "kubelet").cut().list(2, a1, b2)},
		"empty for wiped":        {violated, warm().tamper("remove-files", "kubelet").cut().list(0)},
		"short by a lost file":   {violated, warm().holds(c3).list(3, a1, b2, c3).quiet().tamper("remove-files", fileA).cut().list(3, a1, b2)},
		"a part":                 {violated, warm().fault("fail-disk").cut().list(2, a1)},
		"a part of the relist":   {violated, warm().holds(c3).list(3, a1, b2, c3).quiet().cut().list(3, a1, b2)},
		"empty for lost":         {violated, warm().tamper("remove-files", fileA).cut().list(0)},
		"only ever got":          {violated, begin().get(a1).quiet().cut().list(1, a1)},
		"online":                 {noEvidence, warm()},
	}.run(t, "list-is-complete")
}

func TestCacheConverges(t *testing.T) {
	cases{
		"equal":     {held, begin().add(comparison{Scope: kubelet})},
		"different": {violated, begin().add(comparison{Scope: kubelet, Difference: `lacks "a"`})},
		"no audit":  {noEvidence, warm()},
	}.run(t, "cache-converges")
}

func TestInformerSyncsOffline(t *testing.T) {
	start := func(synced bool, meanwhile ...history.Record) *story {
		s := warm().cut()
		result := startup{Scope: kubelet, Synced: synced, Began: s.now}
		for _, r := range meanwhile {
			s.add(r)
		}
		return s.add(result)
	}
	cases{
		"synced":      {held, start(true)},
		"never":       {violated, start(false)},
		"interrupted": {noEvidence, start(false, history.Start{})},
		"none":        {noEvidence, warm().cut()},
	}.run(t, "informer-syncs-offline")
}

func TestTamperingExcusesOnlyWhatItTouched(t *testing.T) {
	lost := func(paths ...string) *story {
		return warm().add(reply{Scope: scope{Client: "kube-proxy", Resource: nodes}}).
			cut().list(2, a1, b2).tamper("remove-files", paths...).audit().get(a1).restart().miss("a")
	}
	for _, invariant := range []string{"memory-matches-disk", "offline-is-fresh", "stored-stays-readable"} {
		for name, c := range map[string]struct {
			paths   []string
			excused bool
		}{
			"its file":              {[]string{fileB, fileA}, true},
			"its file, deeper down": {[]string{"cache/" + fileA}, true},
			"a directory":           {[]string{fileB, "kubelet/nodes.v1.core"}, true},
			"an index":              {[]string{"kubelet/nodes.v1.core/index.json"}, true},
			"a file of no client":   {[]string{"shared/nodes.v1.core/a"}, true},
			"another object's file": {[]string{fileB}, false},
			"another client's file": {[]string{"kube-proxy/nodes.v1.core/a"}, false},
			"no file":               {nil, false},
		} {
			t.Run(invariant+"/"+name, func(t *testing.T) {
				s := lost(c.paths...)
				blamed := false
				for _, inv := range invariants {
					if inv.Name == invariant {
						for _, v := range inv.Check(&s.History).Violations {
							blamed = blamed || strings.Contains(fmt.Sprint(v), `node "a"`)
						}
					}
				}
				require.Equal(t, !c.excused, blamed)
			})
		}
	}
}

func TestANewVersionEndsTheExcuseOfTampering(t *testing.T) {
	removed := func() *story { return warm().tamper("remove-files", fileA) }
	cases{
		"stored":            {held, removed().changes(a3).audit().get(a3).restart().get(a3)},
		"only in memory":    {violated, removed().changes(a3).audit().get(a3).restart().miss("a")},
		"the old one again": {noEvidence, removed().get(a1).audit().get(a1).restart().miss("a")},
	}.run(t, "memory-matches-disk")
}
