package rundir

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/secret"
	"github.com/aftershock/aftershock/harness/internal/target"
)

var noErrors = []judge.Invariant{{Name: "no-errors", Check: func(h *history.History) (j judge.Judgement) {
	for _, line := range history.All[history.Log](h) {
		if j.Evidence++; strings.HasPrefix(line.Text, "fatal") {
			j.Violatef([]history.Event{line.Event}, "it said %.12s", line.Value)
		}
	}
	return j
}}}

func TestRedactionChangesNoVerdict(t *testing.T) {
	// The first is clipped by the invariant's words, and the second is what it looks for.
	for value, final := range map[string]bool{"hunter2-x": false, "fatal": true} {
		secrets := secret.Of(&scenario.Scenario{}, &target.Target{Private: target.Private{SecretData: []string{value}}})
		r := &judge.Result{Suite: "logs", Dir: t.TempDir()}
		recorder, err := NewRecorder(r.Dir, func(err error) { t.Error(err) })
		require.NoError(t, err)
		recorder.Hide(secrets)
		recorder.Record("node", history.Log("fatal: hunter2-x"))
		recorder.Record("run", history.End{})
		require.NoError(t, recorder.Close())

		Judge(r, recorder.History(), noErrors, secrets)
		assert.Equal(t, judge.Violated, r.Verdict)
		assert.Equal(t, final, r.Final)
		assert.NotContains(t, r.Findings[0].Summary+r.Findings[0].Proof[0].Text, value[:5])

		saved, err := ReadHistory(r.Dir)
		require.NoError(t, err)
		assert.NotContains(t, saved.Events[0].Text, value)
		again, err := JudgeAgain(r, saved, noErrors)
		require.NoError(t, err)
		assert.Equal(t, judge.Violated, again.Verdict)
	}
}
