package explore

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/runner"
	"github.com/aftershock/aftershock/harness/internal/scenario"
)

func TestAPointsWordsHoldNoSecret(t *testing.T) {
	h := &history.History{}
	h.Add(1, "run", history.Scenario)
	h.Add(2, "run", history.Step{Number: 1, Verb: "sleep"})
	h.Add(3, "db", history.DiskOp{Op: "write", Path: "hunter2.key"})
	h.Add(4, "run", history.Healing)
	l := newLab(t, nil)
	l.Subject.Target.Private.SecretData = []string{"hunter2"}
	l.Run = func(context.Context, runner.Job) *judge.Result { return &judge.Result{Verdict: judge.Held, History: h} }

	_, points, err := l.Record(t.Context(), &scenario.Scenario{}, Scope{Name: "db", Role: "db", Nodes: []string{"db"}})
	require.NoError(t, err)
	require.NotEmpty(t, points)
	assert.Contains(t, points[0].Words, "[redacted 1].key")
}
