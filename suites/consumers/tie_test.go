package consumers

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// signatures judges a story by every invariant, under some settings.
func signatures(s *story, settings map[string]string) (all []string) {
	s.Settings = settings
	for _, invariant := range invariants {
		for _, v := range invariant.Check(&s.History).Violations {
			all = append(all, invariant.Name+"/"+v.Signature)
		}
	}
	return all
}

func TestEachRuleForATieAllowsOnlyItsOwnOutcome(t *testing.T) {
	// a is served, and then b claims its key.
	contest := func(createdB int64, verdictA, verdictB string, then answer) *story {
		a, b := shows("a", "k", verdictA), shows("b", "k", verdictB)
		a.Created, b.Created = 10, createdB
		return new(story).put("a", "k").hear(served("k", "a")).put("b", "k").audit([]consumer{a, b}, then)
	}
	const (
		older, twin, younger = 9, 10, 11

		taken   = "holder-keeps-key/key taken by a new rival"
		refused = "holder-keeps-key/key refused"
		wrongly = "second-consumer-rejected/tie broken wrongly"
		falsely = "no-false-conflict/conflict with nobody"
	)
	keeps, loses, neither := served("k", "a"), served("k", "b"), gives("k", 401)
	for name, c := range map[string]struct {
		story                  *story
		holder, oldest, nobody []string
	}{
		"kept from a younger": {story: contest(younger, accepted, conflict, keeps), nobody: []string{wrongly}},
		"kept from a twin":    {story: contest(twin, accepted, conflict, keeps), nobody: []string{wrongly}},
		"kept from an elder":  {contest(older, accepted, conflict, keeps), nil, []string{wrongly}, []string{wrongly}},
		"lost to an elder":    {contest(older, conflict, accepted, loses), []string{taken}, nil, []string{wrongly}},
		"lost to a twin":      {contest(twin, conflict, accepted, loses), []string{taken}, nil, []string{wrongly}},
		"lost to a younger": {
			contest(younger, conflict, accepted, loses), []string{taken}, []string{wrongly, taken}, []string{wrongly},
		},
		"both rejected": {
			contest(younger, conflict, conflict, neither),
			[]string{refused, falsely, falsely}, []string{refused, falsely, falsely}, nil,
		},
	} {
		for rule, want := range map[string][]string{"": c.holder, "holder": c.holder, "oldest": c.oldest, "nobody": c.nobody} {
			assert.Equal(t, want, signatures(c.story, map[string]string{"tie": rule}), "%s, by the rule %q", name, rule)
		}
	}
	assert.Equal(t, []string{"second-consumer-rejected/no verdict"},
		signatures(contest(younger, "", conflict, neither), map[string]string{"tie": "nobody"}))
}

func TestAHolderIsOwedItsKeyAgainOnceItsRivalHasGone(t *testing.T) {
	s := new(story).put("a", "k").hear(served("k", "a")).put("b", "k").hear(gives("k", 401))
	s.remove("b").hear(served("k", "a"))
	nobody := map[string]string{"tie": "nobody"}
	assert.Empty(t, signatures(s, nobody))
	assert.Equal(t, []string{"holder-keeps-key/key refused"}, signatures(s.hear(gives("k", 401)), nobody))
}

func TestAVerdictThatIsWithdrawnDiffersFromOneNeverGiven(t *testing.T) {
	judged := func() *story { return new(story).put("a", "k").add(laneCluster, shows("a", "k", accepted)) }
	blank := []consumer{shows("a", "k", "")}
	assert.Equal(t, []string{"no-false-conflict/verdict withdrawn"}, signatures(judged().audit(blank), nil))
	assert.Equal(t, []string{"no-false-conflict/no verdict"},
		signatures(judged().remove("a").put("a", "k").audit(blank), nil))
}

func TestAStaleKeysSignatureSaysHowItWasGivenUp(t *testing.T) {
	aged := func(generation int64) []consumer {
		c := shows("a", "new", accepted)
		c.Generation = generation
		return []consumer{c}
	}
	old := served("old", "a")
	for _, c := range []struct {
		story *story
		want  []string
	}{
		{new(story).audit(nil, old), []string{"last key of a namespace served"}},
		{new(story).audit(nil, servedAs(credential{Plugin: "host"}, refTo("", "a"))), []string{"revoked key served"}},
		{new(story).audit([]consumer{shows("b", "own", accepted)}, old), []string{"revoked key served"}},
		{new(story).audit(aged(2), old, gives("new", 401)), []string{"revoked key served", "key refused"}},
		{new(story).audit(aged(1), old, gives("new", 401)), []string{namesakeServed, namesakeServed}},
	} {
		var kinds []string
		for _, v := range onceQuiet(statusMatchesGateway, gateway)(&c.story.History).Violations {
			kinds = append(kinds, v.Signature)
		}
		assert.Equal(t, c.want, kinds)
	}
}
