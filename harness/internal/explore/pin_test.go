package explore

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/runner"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/harness/suite"
)

// racyRun plays a program that writes a file after each reboot or refresh, and is harmed by a crash before that has
// ended. It comes about by chance in the runs that isLucky picks, and always while the write is held.
func racyRun(isLucky func(runner.Job) bool) func(context.Context, runner.Job) *judge.Result {
	return func(_ context.Context, job runner.Job) *judge.Result {
		h, r := &history.History{}, &judge.Result{}
		lucky := isLucky(job)
		var set, held, written bool
		for i, line := range job.Scenario.Steps {
			at := time.Duration(i) * time.Second
			began := h.Add(at, "run", history.Step{Number: i + 1, Verb: line.Step.Verb()})
			switch line.Step.(type) {
			case step.HoldDisk:
				set = true
			case step.AwaitHit:
				if !held {
					h.Add(at, "run", history.Problem{Unmet: true})
				}
			case step.Release:
				set, held = false, false
			case step.Reboot, refresh:
				h.Add(at+time.Millisecond, "db", history.DiskOp{Op: "write"})
				written, held = true, set
			case step.Crash:
				if held || written && lucky {
					violate(r, "safe")
					r.Findings[0].Proof = []history.Event{began}
				}
			}
		}
		r.History = h
		r.Settle()
		return r
	}
}

func TestShrinkTurnsARaceIntoAHold(t *testing.T) {
	var runs atomic.Int64
	lab := newLab(t, nil)
	lab.Run = racyRun(func(runner.Job) bool { return runs.Add(1)%7 == 0 })
	noise := slices.Repeat([]scenario.Step{step.Pause{Node: "diskless"}}, 10)
	sc := withSteps(longScenario(), scenario.Lines(slices.Concat(
		noise, []scenario.Step{step.Reboot{Node: "db"}}, noise[:2], []scenario.Step{step.Crash{Node: "db"}}, noise,
	)...))
	runs.Store(6)
	failed := lab.Run(t.Context(), lab.job(sc))
	require.True(t, failed.Shows("safe"))

	shrunk, err := lab.Shrink(t.Context(), Failure{Scenario: sc, Goal: "safe", Result: failed}, time.Hour)
	require.NoError(t, err)
	assert.Equal(t, []string{"hold-disk", "reboot", "await-hit", "crash", "sleep", "release"}, verbsOf(shrunk.Scenario),
		"the pin stays whole, though this program does not need its sleep")
	assert.Equal(t, rateRuns, shrunk.Reproduced)
}

func TestAShorterScenarioMustKeepTheRate(t *testing.T) {
	_, confirm := barsFor(0.5)
	cleared, _ := confirm.judge(trial{hits: 3, runs: 6})
	assert.True(t, cleared)
	cleared, decided := confirm.judge(trial{hits: 1, runs: 9})
	assert.True(t, decided && !cleared)
	assert.Equal(t, 2, thrice.needs(trial{hits: 1, runs: 1}))
	assert.Zero(t, thrice.needs(trial{hits: 1, runs: 2}))
}

type refresh struct{}

func (refresh) Verb() string { return "refresh" }

func TestShrinkRepeatsAStepToBringAboutWhatCameByChance(t *testing.T) {
	lab := newLab(t, nil)
	lab.Subject.Suite.Steps = []suite.StepKind{{Zero: refresh{}}}
	var runs atomic.Int64
	lab.Run = racyRun(func(runner.Job) bool { return runs.Add(1) == 1 })
	noise := slices.Repeat([]scenario.Step{step.Sleep{For: time.Second}}, 2*maxReach)
	sc := withSteps(longScenario(), scenario.Lines(slices.Concat([]scenario.Step{refresh{}}, noise, []scenario.Step{step.Crash{Node: "db"}})...))
	failed := lab.Run(t.Context(), lab.job(sc))

	shrunk, err := lab.Shrink(t.Context(), Failure{Scenario: sc, Goal: "safe", Result: failed}, time.Hour)
	require.NoError(t, err)
	assert.Equal(t, []string{"hold-disk", "refresh", "await-hit", "crash", "sleep", "release"}, verbsOf(shrunk.Scenario))
	assert.Equal(t, rateRuns, shrunk.Reproduced)
}

func TestARaceThatIsAlwaysWonHereIsPinnedAllTheSame(t *testing.T) {
	lab := newLab(t, nil)
	lab.Run = racyRun(func(job runner.Job) bool { return len(job.Gaps) == 0 })
	sc := withSteps(longScenario(), scenario.Lines(step.Reboot{Node: "db"}, step.Crash{Node: "db"}))
	shrunk, err := lab.Shrink(t.Context(), Failure{Scenario: sc, Goal: "safe", Result: lab.Run(t.Context(), lab.job(sc))}, time.Hour)
	require.NoError(t, err)
	assert.Equal(t, []string{"hold-disk", "reboot", "await-hit", "crash", "sleep", "release"}, verbsOf(shrunk.Scenario))
}

func verbsOf(sc *scenario.Scenario) (verbs []string) {
	for _, line := range sc.Steps {
		verbs = append(verbs, line.Step.Verb())
	}
	return verbs
}
