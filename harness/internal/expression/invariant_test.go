package expression

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/judge"
)

const hasConfig = `configmaps.exists(c, c.metadata.name == self.metadata.name)`

var (
	always    = judge.Rule{Each: "widgets", With: []string{"configmaps"}, Where: "self.?ready.orValue(false)", Always: hasConfig}
	onceQuiet = judge.Rule{Each: "widgets", With: []string{"configmaps"}, OnceQuiet: hasConfig}
)

func object(ready bool) json.RawMessage {
	return fmt.Appendf(nil, `{"metadata": {"name": "a", "uid": "1"}, "ready": %t}`, ready)
}

func listed(resource string, revision int64, objects ...json.RawMessage) history.Record {
	return history.Listing{Resource: resource, Revision: revision, Objects: objects}
}

func widget(revision int64, ready bool) history.Record {
	return history.Change{Resource: "widgets", Name: "a", Revision: revision, Object: object(ready)}
}

func config(revision int64, gone bool) history.Record {
	return history.Change{Resource: "configmaps", Name: "a", Revision: revision, Gone: gone, Object: object(false)}
}

func quiet(revision int64) history.Record {
	return history.Checkpoint{Resources: []string{"configmaps", "widgets"}, Revision: revision, Quiet: true}
}

func story(records ...history.Record) *history.History {
	h := &history.History{}
	for i, r := range slices.Concat([]history.Record{listed("widgets", 1), listed("configmaps", 1)}, records) {
		h.Add(time.Duration(i)*time.Second, "objects", r)
	}
	return h
}

func judged(r judge.Rule, h *history.History) judge.Judgement {
	return Invariants(map[string]judge.Rule{"mine": r})[0].Check(h)
}

func TestTheOrderOfDeliveryChangesNoVerdict(t *testing.T) {
	for made, violations := range map[int64]int{3: 0, 5: 1} {
		for seed := range uint64(30) {
			random := rand.New(rand.NewPCG(seed, 0))
			watches := [][]history.Record{{widget(2, false), widget(4, true), widget(6, false)}, {config(made, false), config(7, true)}}
			var records []history.Record
			for len(records) < 5 {
				if w := &watches[random.IntN(2)]; len(*w) > 0 {
					records, *w = append(records, (*w)[0]), (*w)[1:]
				}
			}
			j := judged(always, story(append(records, quiet(7))...))
			require.NoError(t, j.Err)
			require.Len(t, j.Violations, violations, "%v", records)
			require.Positive(t, j.Evidence)
		}
	}
}

func TestWhatIsNotKnownIsNotJudged(t *testing.T) {
	for name, records := range map[string][]history.Record{
		"a watch is behind when the history ends": {widget(4, true)},
		"a watch has a gap":                       {widget(4, true), listed("configmaps", 6, object(false)), quiet(6)},
		"etcd was restored": {
			config(2, false), widget(3, true), widget(9, true),
			listed("configmaps", 1), listed("widgets", 1), config(5, false), quiet(5),
		},
	} {
		assert.Empty(t, judged(always, story(records...)).Violations, name)
	}
	after := judged(always, story(widget(4, true), listed("configmaps", 6), quiet(6)))
	assert.Len(t, after.Violations, 1, "the judging goes on after a gap")
}

func TestOnceQuietLooksOnlyAtRest(t *testing.T) {
	j := judged(onceQuiet, story(widget(2, true), config(3, false), quiet(3), config(4, true)))
	assert.Equal(t, judge.Judgement{Evidence: 1}, j)

	j = judged(onceQuiet, story(widget(2, true), quiet(2), config(3, false), quiet(3)))
	require.Len(t, j.Violations, 1)
	assert.Equal(t, "widgets", j.Violations[0].Signature)
	assert.Equal(t, "once quiet, widgets a breaks it: "+hasConfig, j.Violations[0].Summary)
	assert.Equal(t, `widgets a: {"ready":true} metadata {"uid":"1"}`, j.Violations[0].Proof[0].Text)

	restless := history.Checkpoint{Resources: []string{"configmaps", "widgets"}, Revision: 2}
	assert.Equal(t, judge.Judgement{}, judged(onceQuiet, story(widget(2, true), restless)))
}

func TestAResourceThatIsReplayedLateCoversAnEarlierCheckpoint(t *testing.T) {
	early := history.Checkpoint{Resources: []string{"widgets"}, Revision: 2, Quiet: true}
	h := story(widget(2, true), early, listed("configmaps", 1), config(3, false), quiet(3))
	h.Events = slices.Delete(h.Events, 1, 2)
	j := judged(onceQuiet, h)
	require.NoError(t, j.Err)
	assert.Len(t, j.Violations, 1)
}

func TestNoObjectIsNoEvidence(t *testing.T) {
	assert.Equal(t, judge.Judgement{}, judged(onceQuiet, story(config(2, false), quiet(2))))
	assert.Equal(t, judge.Judgement{}, judged(always, story(widget(2, false), quiet(2))))
}

func TestWhatCannotBeEvaluatedIsNotHeld(t *testing.T) {
	for cause, r := range map[string]judge.Rule{
		"no such key: status, on widgets a after": {Each: "widgets", Always: "self.status.ready"},
		"no such key: spec":                       {Each: "widgets", Where: "self.spec.on", Always: "true"},
		"it gives string, not true or false":      {Each: "widgets", OnceQuiet: "self.metadata.name"},
		"no whole record of pods":                 {Each: "widgets", With: []string{"pods"}, Always: "true"},
	} {
		var result judge.Result
		sound := judge.Rule{Each: "widgets", Always: "true"}
		h := story(widget(2, true), quiet(2), history.End{})
		judge.Judge(&result, h, Invariants(map[string]judge.Rule{"mine": r, "sound": sound}))
		assert.Equal(t, judge.Inconclusive, result.Verdict, cause)
		assert.Contains(t, result.Cause, cause)
	}
}

func TestADigestIsNeverTakenForUnequalToAText(t *testing.T) {
	secret := json.RawMessage(`{"metadata": {"name": "a"}, "data": {"one": 7, "same": 7, "other": 8, "none": ""}}`)
	config := json.RawMessage(`{"metadata": {"name": "a"}, "data": {"one": "text"}, "port": 7}`)
	h := story(listed("secrets", 1, secret), listed("configmaps", 1, config),
		history.Checkpoint{Resources: []string{"configmaps", "secrets"}, Revision: 1, Quiet: true})
	h.Events = h.Events[2:]
	rule := func(text string) judge.Rule {
		return judge.Rule{Each: "secrets", With: []string{"configmaps"}, OnceQuiet: text}
	}
	for _, text := range []string{
		`self.data.one == "text"`, `"text" != self.data["one"]`, `self.?data.one.orValue("") != "text"`,
		`self.?data.one == optional.of("text")`, `self.data.one in ["a", "b"]`, `"text" in [self.data.one]`,
		`self.data == configmaps[0].data`, `[self.data.one] == ["text"]`,
		`configmaps.all(c, c.data.one != self.data.one)`,
	} {
		j := judged(rule(text), h)
		require.ErrorContains(t, j.Err, "is a digest here", text)
		assert.Empty(t, j.Violations, text)
	}
	for _, text := range []string{
		`self.data.one == self.data.same && self.data.one != self.data.other`, `"one" in self.data`,
		`self.data.one != "" && self.data.none == ""`, `configmaps.all(c, c.data.one == "text" && c.port != "http")`,
		`self.metadata.name in ["a", "b"] && !(self.metadata.name in ["c"])`,
	} {
		assert.Equal(t, judge.Judgement{Evidence: 1}, judged(rule(text), h), text)
	}
}

func TestDriftExcusesARuleUntilTheNextQuiet(t *testing.T) {
	drift := []history.Record{
		config(2, false), widget(3, true),
		history.Fault{ID: 1, Verb: "delete-child", Stage: history.Bit}, config(4, true),
	}
	after := func(records ...history.Record) []judge.Violation {
		return judged(always, story(slices.Concat(drift, records)...)).Violations
	}
	assert.Empty(t, after(config(5, false), quiet(5)))
	assert.Len(t, after(quiet(4)), 1, "it was never mended")
	assert.Len(t, after(config(5, false), quiet(5), config(6, true), config(7, false), quiet(7)), 1, "a later lapse")
}
