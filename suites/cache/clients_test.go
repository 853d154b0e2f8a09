package cache

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/suites/internal/judgebench"
)

var (
	web      = scope{Client: "kubelet", Resource: nodes, Labels: "app=web"}
	anywhere = scope{Client: "kubelet", Resource: nodes, Namespace: allNamespaces}
	partial  = scope{Client: "kubelet", Resource: nodes, Form: asMetadata}
	// w is selected by web until its second version.
	w3, w4 = labelled(at("w", 3), "app=web"), labelled(at("w", 4), "app=db")
)

func labelled(o object, labels string) object {
	o.Labels = labels
	return o
}

// today starts a story as this release records it, with a, b and w.
func today() *story { return begin().add(edition{}).holds(w3) }

// answer adds a success that took no time.
func (s *story) answer(r reply) *story {
	if r.Verb == verbList {
		s.add(listing{r.Scope})
	}
	r.Began, r.Status, r.Stage = s.now+time.Millisecond, http.StatusOK, s.stage
	return s.add(r)
}

func (s *story) listOf(of scope, version uint64, objects ...object) *story {
	return s.answer(reply{Scope: of, Verb: verbList, Version: version, Objects: objects})
}

func (s *story) watched(of scope, after uint64, kind string, o object) *story {
	return s.add(event{Scope: of.named(o.Name), Watch: of, After: after, Type: kind, Object: o, Opened: s.now})
}

// leaves has w leave web, which a watch tells as a deletion of the old content under the new version.
func (s *story) leaves() *story {
	return s.holds(w4).watched(web, 3, "DELETED", labelled(w4, w3.Labels))
}

func (s *story) goOffline() *story { return s.quiet().cut() }

func (s *story) signatures() (all []string) {
	for _, invariant := range invariants {
		for _, v := range invariant.Check(&s.History).Violations {
			if !strings.Contains(v.Signature, "/") {
				v.Signature = invariant.Name + "/" + v.Signature
			}
			all = including(all, v.Signature)
		}
	}
	return all
}

func TestWhatACorrectCacheMayAnswer(t *testing.T) {
	other := at("other/a", 4)
	for name, s := range map[string]*story{
		"a selector from a whole list": today().list(3, a1, b2, w3).goOffline().listOf(web, 3, w3),
		"an object has left":           today().listOf(web, 3, w3).leaves().goOffline().listOf(web, 3).miss("w"),
		"it left unseen":               today().listOf(web, 3, w3).holds(w4).goOffline().listOf(web, 3, w3),
		"a get outlives a selector": today().
			listOf(web, 3, w3).holds(w4).listOf(web, 4).audit().get(w3).listOf(web, 4),
		"it came in unseen": today().
			listOf(web, 3, w3).holds(labelled(at("a", 4), "app=web")).goOffline().listOf(web, 3, w3),
		"one namespace of all": today().
			holds(other).listOf(anywhere, 4, a1, b2, w3, other).goOffline().list(4, a1, b2, w3),
		"a name that was absent": today().miss("c").holds(at("c", 4)).goOffline().listOf(kubelet.named("c"), 0),
		"a namesake came unseen": today().deletes(w4).watched(kubelet, 0, "DELETED", w4).
			holds(object{Name: "w", UID: "another", Version: 5}).goOffline().listOf(kubelet.named("w"), 4),
		"metadata is refused": today().
			listOf(partial, 3, w3.metadata()).goOffline().add(reply{
			Scope: partial.named("w"), Verb: verbGet, Began: time.Hour, Status: 503,
		}),
		"metadata binds no whole read": today().listOf(partial, 3, w3.metadata()).goOffline().miss("w"),
		"a first page": today().
			list(3, a1, b2, w3).goOffline().answer(reply{
			Scope: kubelet, Verb: verbList, Version: 3, Objects: []object{a1}, Abandoned: true,
		}),
		"a list of the past": today().
			answer(reply{
				Scope: kubelet, Verb: verbList, Match: matchExact, Wanted: 2, Version: 2, Objects: []object{a1, b2},
			}).goOffline().list(2, a1, b2),
		"a late reply after a 404": today().get(a1).deletes(at("a", 4)).miss("a").get(a1).goOffline().get(a1),
		"a 404 of its own":         today().get(a1).deletes(at("a", 4)).goOffline().miss("a").quiet().get(a1),
		"a watch of a selector": today().
			holds(at("a", 4)).holds(labelled(at("w", 5), "app=web")).watched(web, 3, "MODIFIED", labelled(at("w", 5), "app=web")),
		"an earlier release's 404":      begin().get(a1).deletes(a3).miss("a").goOffline().get(a1),
		"an earlier release's own list": begin().list(2, a1, b2).holds(a3).goOffline().list(3, a1, b2),
	} {
		assert.Empty(t, s.signatures(), name)
	}
}

func TestSignaturesOfWhatClientsAskFor(t *testing.T) {
	all := func() *story { return today().list(3, a1, b2, w3) }
	gone := func() *story { return today().get(a1).deletes(at("a", 4)) }
	asks := func(match string, wanted, version uint64, objects ...object) *story {
		return today().holds(w4).answer(reply{
			Scope: kubelet, Verb: verbList, Match: match, Wanted: wanted, Version: version, Objects: objects,
		})
	}
	other, long := at("other/a", 4), at(strings.Repeat("n", 253), 4)
	for want, s := range map[string]*story{
		"answer-fits-request/object outside the selector":         today().listOf(web, 3, a1, w3),
		"answer-fits-request/object of another name or namespace": today().holds(other).list(4, a1, b2, w3, other),
		"answer-fits-request/object listed twice":                 today().list(3, a1, a1, b2, w3),
		"answer-fits-request/list with no version":                today().list(0, a1, b2, w3),
		"answer-fits-request/list is behind its own version":      all().holds(w4).goOffline().list(4, a1, b2, w3),
		"answer-fits-request/older than the version asked for":    asks(matchNotOlder, 4, 3, a1, b2, w3),
		"answer-fits-request/not the version asked for":           asks(matchExact, 3, 4, a1, b2, w4),
		"answer-fits-request/another kind": today().
			answer(reply{Scope: kubelet, Verb: verbList, Foreign: true}),
		"answer-fits-request/patch acknowledged and not made": today().
			answer(reply{Scope: kubelet.named("a"), Verb: verbPatch, Sent: time.Second, Objects: []object{a1}}),

		"online-is-current/get is not current": today().add(check{comparison{kubelet, `lacks "a"`}, verbGet}),
		"cache-converges/watch skips a change": today().holds(w4).watched(kubelet, 2, "MODIFIED", w4),
		"cache-converges/watch goes back":      today().watched(kubelet, 3, "ADDED", w3),

		"deleted-stays-deleted/not found by a get": gone().miss("a").goOffline().get(a1),
		"deleted-stays-deleted/deleted through the cache": gone().
			answer(reply{Scope: kubelet.named("a"), Verb: verbDelete, Gone: true}).goOffline().get(a1),
		"deleted-stays-deleted/left its selector": today().listOf(web, 3, w3).leaves().goOffline().listOf(web, 3, w3),

		"offline-is-fresh/lost after a list with a selector": today().get(a1).listOf(web, 3, w3).goOffline().miss("a"),
		"offline-is-fresh/lost after an empty list by name": today().
			get(a1).listOf(kubelet.named("c"), 3).goOffline().miss("a"),
		"offline-is-fresh/lost on leaving a selector": today().listOf(web, 3, w3).leaves().
			watched(kubelet, 3, "MODIFIED", w4).goOffline().miss("w"),
		"offline-is-fresh/object missing behind an internal error": today().get(a1).goOffline().
			reply(verbGet, "a", http.StatusInternalServerError, 0),
		"no-invented-state/object never held": today().get(a1).goOffline().get(at("a", 0)).quiet().get(a1),
		"offline-is-fresh/object missing under a long name": today().
			holds(long).get(long).goOffline().miss(long.Name),
		"offline-is-fresh/object missing from a second kind of list": today().
			listOf(web, 3, w3).list(3, a1, b2, w3).goOffline().miss("a"),

		"list-is-complete/partial list after an empty list by name": today().listOf(kubelet.named("c"), 3).
			goOffline().list(0),
		"list-is-complete/empty list by name": today().goOffline().listOf(kubelet.named("a"), 0),
		"list-is-complete/partial list after a list with a selector": today().
			listOf(web, 3, w3).goOffline().list(3, w3),
		"list-is-complete/partial list of all namespaces": all().
			holds(other).goOffline().listOf(anywhere, 3, a1, b2, w3),
		"list-is-complete/list lacks what its version has": all().
			holds(at("c", 4)).goOffline().list(4, a1, b2, w3),
	} {
		assert.Equal(t, []string{want}, s.signatures())
	}
}

func TestAnEmptyListHasOneSignatureAndHidesNoLoss(t *testing.T) {
	const empty = "list-is-complete/empty list"
	require.Equal(t, []string{empty}, warm().audit().get(a1).list(0).signatures())
	require.Equal(t, []string{empty}, today().listOf(web, 3, w3).goOffline().listOf(web, 0).signatures())
	require.Equal(t, []string{empty, "offline-is-fresh/object missing"}, warm().cut().list(0).miss("a").signatures())
}

func TestAFileBelongsToAnObjectOnlyIfItsPathLeavesNoDoubt(t *testing.T) {
	s := today().add(reply{Scope: kubelet})
	for _, key := range []string{"a.tmp", "tmp_a", "edge", "edge/b", "kubelet"} {
		s.add(truth{Resource: roles, Object: at(key, 9)})
	}
	s.add(truth{Resource: roles, Object: a1})
	words := newFacts(&s.History).vocabulary()
	for file, want := range map[string]string{
		"roles/default/a":       "a",
		"roles/edge/%+b":        "b",
		"roles/default/a.tmp":   "",
		"roles/default/tmp_a":   "",
		"roles/edge":            "",
		"roles/default/kubelet": "kubelet",
	} {
		assert.Equal(t, owner{"", roles, want}, words.ownerOf(file), file)
	}
}

func TestALedgerGivesTheHighestClaimThatIsDueAndNotVoid(t *testing.T) {
	var l ledger[string]
	l.add("late", 9, 9)
	l.add("first", 2, 5)
	l.add("second", 1, 5)
	l.add("low", 1, 1)
	top := func(at time.Duration, void string) string {
		value, _ := l.top(at, func(v string) bool { return v == void })
		return value
	}
	require.Equal(t, []string{"", "second", "first", "second", "low", "late"},
		[]string{top(0, ""), top(1, ""), top(2, ""), top(2, "first"), top(3, "second"), top(9, "")})
}

// BenchmarkInvariants judges a scenario of ten times the length. In each round an object comes, changes and goes, is
// read online and offline, and the cache loses a file and is restarted.
func BenchmarkInvariants(b *testing.B) {
	rounds := func(n uint64) *history.History {
		s := today()
		for i := range n {
			name, version := fmt.Sprint("o", i), 10+3*i
			made, changed := at(name, version), at(name, version+1)
			s.holds(made).list(version, a1, b2, w3, made).holds(changed).watched(kubelet, version, "MODIFIED", changed)
			s.tamper("remove-files", "kubelet/nodes.v1.core/o0").goOffline()
			partition := s.faults
			s.get(changed).listOf(web, version, w3).fault("crash").restart().list(version, a1, b2, w3, changed)
			s.add(history.Fault{ID: partition, Verb: "partition", Stage: history.Healed}).deletes(at(name, version+2))
		}
		return &s.History
	}
	judgebench.Growth(b, invariants, rounds)
}
