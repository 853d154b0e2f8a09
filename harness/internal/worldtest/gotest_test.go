package worldtest

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

func TestATestsOwnCodeReachesTheNodesAndGetsTheResult(t *testing.T) {
	t.Parallel()
	var supervisor string
	result := harness.Run(t, notesSuite(), harness.Scenario{
		Steps: []harness.Step{
			harness.Func(func(ctx context.Context, w harness.World) error {
				info, err := w.Nodes("back")[0].Container().Inspect(ctx)
				if err == nil {
					supervisor = info.Path
				}
				return err
			}),
			back("/read?name=shipped", "something else"),
		},
		Violates: []string{"answers-are-right"},
	})
	assert.Equal(t, nodeapi.Program, supervisor)
	assert.Equal(t, "violated", result.Verdict)
	require.Len(t, result.Violations, 1)
	assert.Equal(t, "wanted something else", result.Violations[0].Summary)
	assert.Len(t, history.All[answer](result.History), 2)
}
