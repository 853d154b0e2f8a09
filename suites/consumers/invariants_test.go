package consumers

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/history"
)

// Any other outcome is a part of the summary of the one violation.
const (
	held       = "held"
	noEvidence = "no evidence"
)

type example struct {
	name  string
	story *story
	want  string
}

func examples() map[string][]example {
	begin := func() *story { return &story{} }
	holding := func() *story { return begin().put("a", "k").hear(gives("k", 401), served("k", "a")) }
	rivals := func() *story { return holding().put("b", "k") }
	a, b := shows("a", "k", accepted), shows("b", "k", conflict)
	invalid := consumer{Ref: refTo("", "b"), Credentials: b.Credentials, Invalid: true, Verdict: "Invalid"}
	elsewhere := func(c credential, verdict string) consumer {
		return consumer{Ref: ref{c.Namespace, "b"}, Credentials: []credential{c}, Verdict: verdict}
	}
	stale := func(s *story) *story {
		return s.add(laneCluster, quiet{View: view{Answers: []answer{served("k", "a")}}, Since: s.now})
	}
	status := func(text string) consumer { return consumer{Ref: b.Ref, Status: text} }

	return map[string][]example{
		"second-consumer-rejected": {
			{"the rival shows Conflict", rivals().audit([]consumer{a, b}, served("k", "a")), held},
			{"a lone holder", holding().audit([]consumer{a}, served("k", "a")), held},
			{"an invalid rival", rivals().audit([]consumer{a, invalid}, served("k", "a")), held},
			{"both accepted", rivals().audit([]consumer{a, shows("b", "k", accepted)}, served("k", "a")), "a and b are both accepted"},
			{"the rival is ignored", rivals().audit([]consumer{a, shows("b", "k", "")}, served("k", "a")), "has no verdict where it should show Conflict"},
			{"never quiet", rivals(), noEvidence},
		},
		"holder-keeps-key": {
			{"through a restart", rivals().inject("crash", "controller-1").heal(), held},
			{"a blip", holding().hear(gives("k", 401), served("k", "a")), `a was not touched, yet its keyAuth key "k" gives 401`},
			{"taken by a rival", rivals().hear(served("k", "b")), "authenticates as b"},
			{"deleted", holding().remove("a").hear(gives("k", 401)), held},
			{"given another key", holding().put("a", "new").hear(gives("k", 401)), held},
			{"put with the same key", holding().put("a", "k").hear(gives("k", 401)), "gives 401"},
			{"a deletion that failed", holding().add(laneUser, edit{Consumer: a.Ref, Delete: true, Failed: true}).hear(gives("k", 401)), "gives 401"},
			{"a lagging gateway replays a gap", holding().remove("a").put("a", "k").hear(served("k", "a"), gives("k", 401)), held},
			{"a gateway that is starting", holding().inject("crash", "gateway").hear(gives("k", 0)).heal().hear(gives("k", 503), served("k", "a")), held},
			{"a gateway that starts empty", holding().inject("crash", "gateway").heal().hear(gives("k", 401)), "gives 401"},
			{"a gateway that had started", holding().inject("crash", "gateway").heal().hear(served("k", "a"), gives("k", 503)), "gives 503"},
			{"a gateway that is only cut off", holding().inject("partition", "gateway").hear(gives("k", 503)), "gives 503"},
			{"etcd goes back", holding().inject("restore-etcd", "").heal().hear(gives("k", 401)), held},
			{"never served", begin().put("a", "k").hear(gives("k", 401)), noEvidence},
		},
		"no-false-conflict": {
			{"a true conflict", rivals().audit([]consumer{a, b}), held},
			{"an invalid consumer", rivals().audit([]consumer{shows("a", "own", accepted), invalid}), held},
			{"not promoted", rivals().remove("a").audit([]consumer{b}), "b collides with no accepted consumer, but shows Conflict"},
			{"across namespaces", begin().audit([]consumer{a, elsewhere(credential{"other", pluginKey, "k"}, conflict)}), "other/b collides with no"},
			{"across plugins", begin().audit([]consumer{a, elsewhere(credential{defaultNamespace, pluginHMAC, "k"}, conflict)}), "b collides with no"},
			{"never judged", begin().audit([]consumer{shows("a", "k", "")}), "has no verdict"},
			{"no consumers", begin().audit(nil), noEvidence},
		},
		"status-matches-gateway": {
			{"served and revoked", holding().audit([]consumer{a}, served("k", "a"), gives("old", 401)), held},
			{"accepted but not served", holding().audit([]consumer{a}, gives("k", 401)), "a is accepted, but"},
			{"served as another", rivals().audit([]consumer{a, b}, served("k", "b")), "authenticates as b"},
			{"deleted but served", holding().remove("a").audit(nil, served("k", "a")), "though no accepted consumer has it"},
			{"stale at a settle after a partition", stale(holding().inject("partition", "gateway").remove("a").heal()), "though no accepted"},
			{"stale at a settle in a partition", stale(holding().inject("partition", "gateway").remove("a")), noEvidence},
			{"no key was issued", begin().audit(nil, answer{Credential: key(unissuedWord), Status: 401}), noEvidence},
		},
		"conflict-is-contained": {
			{"a change arrives", rivals().put("c", "own").audit([]consumer{a, b, shows("c", "own", accepted)}, served("own", "c")), held},
			{"a creation is stuck", rivals().put("c", "own").audit([]consumer{a, b, shows("c", "own", "")}, gives("own", 401)), "a change to c never arrived while b was in a conflict"},
			{"a deletion is stuck", rivals().remove("c").audit([]consumer{a, b}, served("own", "c")), "a change to c never arrived"},
			{"the change came first", holding().put("c", "own").put("b", "k").audit([]consumer{a, b, shows("c", "own", "")}, gives("own", 401)), noEvidence},
			{"no conflict", holding().put("c", "own").audit([]consumer{a, shows("c", "own", "")}, gives("own", 401)), noEvidence},
		},
		"keys-stay-secret": {
			{"only names are given", rivals().add(laneCluster, status("held by a")).add("gateway", history.Log("k")), held},
			{"in a status", rivals().add(laneCluster, status(key("k").key())), `the status of b gives away the key "k"`},
			{"in an event", rivals().add(laneCluster, notice{Object: "Consumer b", Text: key("k").key()}), "an event on Consumer b"},
			{"a secret key in a log", rivals().add("gateway", history.Log(key("k").secret())), "the log of gateway"},
			{"no key was issued", begin().add("gateway", history.Log("started")), noEvidence},
		},
		"writes-cease": {
			{"reads and renewals", begin().request("GET", "consumers", 5).request("PUT", "leases", 5).calm(), held},
			{"one late write", begin().request("PUT", "leases", 2).request("PUT", "secrets", 1).calm(), held},
			{"writes that ended", begin().request("PUT", "consumers", 4).request("PUT", "leases", 3).calm(), held},
			{"writes that go on", begin().request("PUT", "consumers", 4).calm(), "wrote 4 times"},
			{"no request was seen", begin().add("", quiet{Audit: true, Calm: time.Second}), noEvidence},
			{"too few beats", begin().request("PUT", "consumers", 4).audit(nil), noEvidence},
		},
	}
}

func TestInvariants(t *testing.T) {
	all := examples()
	for _, invariant := range invariants {
		require.NotEmpty(t, all[invariant.Name], "%s has no examples", invariant.Name)
		for _, e := range all[invariant.Name] {
			t.Run(invariant.Name+"/"+e.name, func(t *testing.T) {
				j := invariant.Check(&e.story.History)
				require.NoError(t, e.story.Err())
				if e.want == held || e.want == noEvidence {
					assert.Empty(t, j.Violations)
					assert.Equal(t, e.want == held, j.Evidence > 0, "evidence: %d", j.Evidence)
					return
				}
				require.Len(t, j.Violations, 1)
				assert.Contains(t, j.Violations[0].Summary, e.want)
				assert.NotEmpty(t, j.Violations[0].Proof)
			})
		}
	}
}

func TestAKeyThatOutlivesItsConsumerIsShownWithTheDeletion(t *testing.T) {
	s := (&story{}).put("a", "k").remove("a").audit(nil, served("k", "a"))
	j := onceQuiet(statusMatchesGateway, gateway)(&s.History)
	require.Len(t, j.Violations, 1)
	assert.Equal(t, s.Events[1:], j.Violations[0].Proof)
}
