package runner

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/target"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/harness/suite"
)

func TestOnKindASkipIsRefusedAndThenLeftOut(t *testing.T) {
	subject := &catalog.Subject{Suite: &suite.Suite{Links: []suite.Link{{To: suite.APIServer}}}, Target: &target.Target{}}
	sc := &scenario.Scenario{Steps: scenario.Lines(put{"a"}, step.SkipTime{By: time.Hour})}
	job := Job{Fixture: catalog.Fixture{Scenario: sc, Subject: subject}}
	r := New(Options{Cluster: Kind})

	result := r.Run(t.Context(), job)
	assert.Equal(t, judge.Skipped, result.Verdict)
	assert.Contains(t, result.Cause, "use --cluster lite")

	shorter := r.refusals.leaveOut(job)
	assert.Equal(t, scenario.Lines(put{"a"}), shorter.Scenario.Steps)
	assert.Equal(t, map[string]int{result.Cause: 1}, shorter.LeftOut)
	assert.Len(t, sc.Steps, 2)
	assert.Len(t, withoutFaults(subject.Suite, sc).Steps, 1, "a baseline keeps the skip")
}
