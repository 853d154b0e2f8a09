package runner

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/rundir"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/harness/suite"
)

type put struct{ Key string }

func (put) Verb() string { return "put" }

// A bench stands in for the runner: each run's history is its steps, spelled out.
type bench struct {
	baselines
	t       *testing.T
	subject *catalog.Subject
	cause   string
	dirs    []string
}

func newBench(t *testing.T) *bench {
	return &bench{t: t, subject: &catalog.Subject{Suite: &suite.Suite{
		Steps:    []suite.StepKind{{Zero: put{}}},
		Baseline: func(h *history.History) history.Record { return history.All[history.Log](h)[0].Value },
	}}}
}

func (b *bench) run(_ context.Context, job Job) *judge.Result {
	dir := b.t.TempDir()
	b.dirs = append(b.dirs, dir)
	recorder, err := rundir.NewRecorder(dir, func(error) {})
	require.NoError(b.t, err)
	var text string
	for _, line := range job.Scenario.Steps {
		text += line.Step.Verb() + scenario.Args(line.Step)
	}
	recorder.Record("node", history.Log(text))
	require.NoError(b.t, recorder.Close())
	return &judge.Result{Dir: dir, Cause: b.cause}
}

func (b *bench) ask(defects []string, steps ...scenario.Step) ([]history.Record, error) {
	job := Job{Fixture: catalog.Fixture{Subject: b.subject, Scenario: &scenario.Scenario{Steps: scenario.Lines(steps...)}}, Defects: defects}
	return b.of(b.t.Context(), job, b.run)
}

func TestEachWorkloadIsRunTwiceWhateverItsFaults(t *testing.T) {
	b := newBench(t)
	var runs sync.WaitGroup
	for _, fault := range []scenario.Step{step.Crash{}, step.Partition{}, step.Reset{}} {
		runs.Go(func() {
			records, err := b.ask(nil, fault, put{"a"}, step.Sleep{})
			const plain = history.Log("put{key: a}sleep{for: 0s}")
			assert.Equal(t, []history.Record{plain, plain}, records, "error: %v", err)
		})
	}
	runs.Wait()
	require.Len(t, b.dirs, 2)
	assert.NoDirExists(t, b.dirs[0])

	_, err := b.ask(nil, step.Crash{}, put{"b"}, step.Sleep{})
	require.NoError(t, err)
	_, err = b.ask([]string{"bug"}, step.Crash{}, put{"b"}, step.Sleep{})
	require.NoError(t, err)
	assert.Len(t, b.dirs, 6, "other steps, and other defects, have their own")

	records, err := b.ask(nil, put{"c"})
	require.NoError(t, err)
	assert.Empty(t, records, "a scenario with no fault needs none")
}

func TestABaselineThatFailsIsKeptAsEvidenceAndNotRemembered(t *testing.T) {
	b := newBench(t)
	b.cause = "the node exited"
	_, err := b.ask(nil, step.Crash{}, put{"a"})
	require.EqualError(t, err, "the same steps failed with no fault, in "+b.dirs[0]+": the node exited")
	assert.DirExists(t, b.dirs[0])

	b.cause = ""
	records, err := b.ask(nil, step.Crash{}, put{"a"})
	require.NoError(t, err)
	assert.Len(t, records, 2)
}
