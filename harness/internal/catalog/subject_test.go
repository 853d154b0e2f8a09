package catalog

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/target"
)

func TestAFixtureNeedsOneOfItsInvariantsChecked(t *testing.T) {
	s := &Subject{Target: &target.Target{Name: "mine", Unchecked: map[string]string{"told": "no such report"}}}
	lacks := func(violates ...string) string {
		return s.Lacks(&scenario.Scenario{Reproduces: &scenario.Reproduces{Violates: violates}}, nil)
	}
	assert.Equal(t, "the target mine does not check told", lacks("told"))
	assert.Empty(t, lacks("told", "fresh"))
	assert.Empty(t, lacks())
}
