package explore

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/runner"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/harness/suite"
)

// newLab has no world: fails says whether a scenario violates the one invariant.
func newLab(t *testing.T, fails func([]scenario.Line) bool) *Lab {
	t.Helper()
	c, err := catalog.New(&suite.Suite{
		Name:       "s",
		Roles:      []suite.Role{{Name: "db"}, {Name: "diskless"}},
		Invariants: []judge.Invariant{{Name: "safe", Check: func(*history.History) (j judge.Judgement) { return j }}},
		Reference:  []byte("version: 1\nname: r\nsuite: s\nroles: {db: {image: a, disks: [/d]}, diskless: {image: a}}\n"),
		Open:       func(context.Context, suite.World) (suite.Driver, error) { return nil, nil },
		Generate: func(r *rand.Rand) []scenario.Step {
			return []scenario.Step{
				step.HoldDisk{Name: "h", Node: "diskless"}, step.Release{Name: "h"},
				step.Sleep{For: time.Duration(1+r.IntN(1e6)) * time.Millisecond},
			}
		},
	})
	require.NoError(t, err)
	out := t.TempDir()
	return &Lab{Subject: c.Subjects[0], Width: 3, Status: func(string) {}, Run: func(_ context.Context, job runner.Job) *judge.Result {
		dir, err := os.MkdirTemp(out, "")
		if err := errors.Join(err, scenario.Check(job.Scenario, job.Subject.Vocabulary())); err != nil {
			t.Error(err)
		}
		r := &judge.Result{Suite: "s", Fixture: job.Scenario.Name, Dir: dir}
		if fails(job.Scenario.Steps) {
			violate(r, "safe")
		}
		r.Settle()
		return r
	}}
}

func violate(r *judge.Result, signature string) {
	r.Violated = []string{"safe"}
	r.Findings = append(r.Findings, judge.Finding{Invariant: "safe", Violation: judge.Violation{Signature: signature}})
}

// cutDuringHold is a bug that needs a hold, then a power cut that keeps names, then a release.
func cutDuringHold(lines []scenario.Line) bool {
	held, cut := false, false
	for _, line := range lines {
		switch s := line.Step.(type) {
		case step.HoldDisk:
			held = true
		case step.PowerCut:
			cut = cut || held && s.Keep == "names"
		case step.Release:
			return cut
		}
	}
	return false
}

func longScenario() *scenario.Scenario {
	noise := slices.Repeat([]scenario.Step{step.Crash{Node: "db"}, step.Reboot{Node: "db", Reason: "x"}, step.Pause{Node: "diskless"}}, 4)
	return &scenario.Scenario{Name: "long", Suite: "s", Steps: scenario.Lines(slices.Concat(
		noise, []scenario.Step{step.HoldDisk{Name: "h", Node: "db", DiskMatch: step.DiskMatch{Op: "write", Nth: 4}}},
		noise, []scenario.Step{step.PowerCut{Node: "db", Keep: "names", At: &step.Trigger{Disk: &step.DiskMatch{Path: "x"}}}},
		noise, []scenario.Step{step.Release{Name: "h"}},
	)...)}
}

var minimal = scenario.Lines(step.HoldDisk{Name: "h", Node: "db"}, step.PowerCut{Node: "db", Keep: "names"}, step.Release{Name: "h"})

func TestShrinkLeavesOnlyWhatTheBugNeeds(t *testing.T) {
	shrunk, err := newLab(t, cutDuringHold).Shrink(t.Context(), Failure{Scenario: longScenario()}, time.Hour)
	require.NoError(t, err)
	assert.Equal(t, minimal, shrunk.Scenario.Steps)
	assert.True(t, shrunk.Minimal)
	assert.Equal(t, []string{"safe"}, shrunk.Scenario.Reproduces.Violates)
	assert.Equal(t, "Shrunk from the 39 steps of long; it violated safe in 10 of 10 runs.", shrunk.Scenario.Summary)
}

func TestShrinkAllowsForABugThatShowsSometimes(t *testing.T) {
	var chances atomic.Int64
	lab := newLab(t, func(lines []scenario.Line) bool { return cutDuringHold(lines) && chances.Add(1)%2 == 0 })
	lab.Width = 1
	shrunk, err := lab.Shrink(t.Context(), Failure{Scenario: longScenario(), Goal: "safe"}, time.Hour)
	require.NoError(t, err)
	assert.Equal(t, minimal, shrunk.Scenario.Steps)
	assert.Equal(t, 5, shrunk.Reproduced)
}

func TestShrinkPutsBackAStepWithoutWhichItIsARace(t *testing.T) {
	var chances atomic.Int64
	lab := newLab(t, func(lines []scenario.Line) bool {
		waits := slices.ContainsFunc(lines, func(l scenario.Line) bool { return l.Step.Verb() == "await-hit" })
		return cutDuringHold(lines) && (waits || chances.Add(1)%5 != 0)
	})
	lab.Width = 1
	sc := withSteps(longScenario(), slices.Insert(slices.Clone(minimal), 1, scenario.Lines(step.AwaitHit{Name: "h"})...))
	shrunk, err := lab.Shrink(t.Context(), Failure{Scenario: sc, Goal: "safe"}, time.Hour)
	require.NoError(t, err)
	assert.Greater(t, chances.Load(), int64(rateRuns), "the race was taken for the best, and measured")
	assert.Equal(t, sc.Steps, shrunk.Scenario.Steps)
	assert.Equal(t, rateRuns, shrunk.Reproduced)
}

func TestShrinkWithNoTimeKeepsTheScenario(t *testing.T) {
	shrunk, err := newLab(t, cutDuringHold).Shrink(t.Context(), Failure{Scenario: longScenario()}, 0)
	require.NoError(t, err)
	assert.Equal(t, longScenario().Steps, shrunk.Scenario.Steps)
	assert.False(t, shrunk.Minimal)
}

func TestAnInterruptedShrinkClaimsNoRate(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	lab := newLab(t, func(lines []scenario.Line) bool {
		if len(lines) < len(longScenario().Steps) {
			interrupt()
		}
		return cutDuringHold(lines)
	})
	shrunk, err := lab.Shrink(ctx, Failure{Scenario: longScenario()}, time.Hour)
	require.NoError(t, err)
	assert.Equal(t, "Shrunk from the 39 steps of long; its rate was not measured.", shrunk.Scenario.Summary)
}

func TestASoakKeepsFewExamplesOfOneBug(t *testing.T) {
	kept := 0
	soak := Soak{Plan: Plan{Runs: 2 * maxExamples, Shard: 1, Shards: 1}, Done: func(_ *scenario.Scenario, r *judge.Result) error {
		if r.Dir != "" {
			kept++
		}
		return nil
	}}
	require.NoError(t, newLab(t, func([]scenario.Line) bool { return true }).Soak(t.Context(), soak))
	assert.Equal(t, maxExamples, kept)
}

func TestTheSlowestStepIsOneThatDidNotWaitInVain(t *testing.T) {
	h := &history.History{}
	h.Add(0, "run", history.Setup)
	h.Add(9*time.Second, "run", history.Step{Number: 1})
	h.Add(39*time.Second, "run", history.Problem{Unmet: true})
	h.Add(39*time.Second, "run", history.Step{Number: 2})
	h.Add(41*time.Second, "run", history.Healing)
	h.Add(99*time.Second, "run", history.Audit)
	assert.Equal(t, 2*time.Second, slowestStep(h))
}

func TestALargePieceKeepsAFaultWithItsHealing(t *testing.T) {
	h := &history.History{}
	for i := range 9 {
		h.Add(time.Duration(10*i), "run", history.Step{Number: i + 1})
		if stage, ok := map[int]history.Stage{4: history.Injected, 7: history.Healed}[i]; ok {
			h.Add(time.Duration(10*i+1), "link", history.Fault{ID: 1, Stage: stage})
		}
	}
	best := withSteps(longScenario(), longScenario().Steps[:9])
	s := &shrinker{best: best, book: newLogbook(), goal: "safe"}
	s.note(best, &judge.Result{Violated: []string{"safe"}, History: h}, true)
	assert.Equal(t, []edit{{from: 4, to: 9}, {from: 1, to: 4}, {from: 0, to: 1}}, s.removals(3))
	assert.Len(t, s.removals(1), 9)
}

func TestShrinkOfWhatHolds(t *testing.T) {
	_, err := newLab(t, func([]scenario.Line) bool { return false }).Shrink(t.Context(), Failure{Scenario: longScenario()}, time.Hour)
	assert.ErrorIs(t, err, ErrNotReproduced)
}

func TestShardsTogetherAreTheWholeAndFitTheTarget(t *testing.T) {
	subject := newLab(t, nil).Subject
	collect := func(plan Plan) (all []*scenario.Scenario) {
		for sc, leftOut := range plan.Scenarios(subject) {
			all = append(all, sc)
			assert.Equal(t, map[string]int{
				"hold-disk needs a disk on diskless, and the target r lists none":       1,
				"release needs a step that was left out, or clashes with one before it": 1,
			}, leftOut)
		}
		return all
	}
	whole := collect(Plan{Seed: 5, Runs: 10, Shard: 1, Shards: 1})
	var parts []*scenario.Scenario
	for i := 1; i <= 3; i++ {
		plan := Plan{Seed: 5, Runs: 10, Shard: i, Shards: 3}
		part := collect(plan)
		assert.Len(t, part, plan.count())
		parts = append(parts, part...)
	}
	require.Len(t, whole, 10)
	assert.ElementsMatch(t, whole, parts)
	assert.Len(t, whole[0].Steps, 1, "the hold needs a disk, and its release needs the hold")
	assert.NotEqual(t, whole[0].Steps, whole[1].Steps)
}

func TestASoakKeepsOnlyWhatFailed(t *testing.T) {
	var runs atomic.Int64
	lab := newLab(t, func([]scenario.Line) bool { return runs.Add(1) == 4 })
	dir, plan := t.TempDir(), Plan{Suite: "s", Runs: 12, Shard: 1, Shards: 2}
	ledger, err := NewLedger(dir, plan)
	require.NoError(t, err)
	var kept []string
	require.NoError(t, lab.Soak(t.Context(), Soak{Plan: plan, Done: func(_ *scenario.Scenario, r *judge.Result) error {
		if r.Dir != "" {
			kept = append(kept, r.Dir)
		}
		return ledger.Add(r)
	}}))
	require.NoError(t, ledger.End())
	require.NoError(t, ledger.Close())

	require.Len(t, kept, 1)
	left, err := filepath.Glob(filepath.Join(filepath.Dir(kept[0]), "*"))
	require.NoError(t, err)
	assert.Equal(t, kept, left)
	shard, err := ReadLedger(dir)
	require.NoError(t, err)
	assert.Len(t, shard.Bare, 6, "the run's directory is not beside the ledger")
	require.NoError(t, os.WriteFile(filepath.Join(kept[0], "verdict.json"), nil, 0o644))
	require.NoError(t, os.Rename(kept[0], filepath.Join(dir, filepath.Base(kept[0]))))
	shard, err = ReadLedger(dir)
	require.NoError(t, err)
	assert.Len(t, shard.Bare, 5)
	require.EqualError(t, Gaps([]Shard{shard}), "shard 2/2 of s, seed 0, is missing")

	path := filepath.Join(dir, LedgerFile)
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(path, info.Size()-4))
	shard, err = ReadLedger(dir)
	require.NoError(t, err)
	assert.ErrorContains(t, Gaps([]Shard{shard}), "shard 1/2 of s, seed 0, did not end")
}

func TestProgress(t *testing.T) {
	s := Soak{Plan: Plan{Runs: 100, Shard: 1, Shards: 1}}
	assert.Equal(t, "10 runs, 600 an hour, 1 violated, 9m0s left", s.progress(10, 1, time.Minute))
	s.FailFast = true
	assert.Equal(t, "10 runs, 600 an hour, 0 violated, 9m0s left if none violates", s.progress(10, 0, time.Minute))
	assert.Equal(t, "10 runs, 600 an hour, 1 violated, ending with the runs under way", s.progress(10, 1, time.Minute))
}

func TestAGeneratorsMistakeIsNotLeftOutUnseen(t *testing.T) {
	s := newLab(t, nil).Subject
	require.NoError(t, Plan{}.CheckGenerator(s), "a step that only the target cannot run is no mistake")
	s.Suite.Generate = func(*rand.Rand) []scenario.Step { return []scenario.Step{step.Crash{Node: "bd"}} }
	assert.ErrorContains(t, Plan{}.CheckGenerator(s), `"bd"`)
}

func TestASoakGivesUpOnBrokenRunsThoughTheyViolateWhatIsKnown(t *testing.T) {
	lab := newLab(t, nil)
	lab.Run = func(context.Context, runner.Job) *judge.Result {
		r := &judge.Result{Violated: []string{"safe"}, Known: []string{"safe"}, Cause: "the engine is gone"}
		r.Settle()
		return r
	}
	err := lab.Soak(t.Context(), Soak{Plan: Plan{Runs: 50, Shard: 1, Shards: 1}, Done: func(*scenario.Scenario, *judge.Result) error { return nil }})
	assert.ErrorContains(t, err, "gave up")
}

func TestAPointsStepsGoWhereItSays(t *testing.T) {
	base := &scenario.Scenario{Name: "base", Steps: scenario.Lines(step.Sleep{For: 1}, step.Sleep{For: 2})}
	sc := withPoint(base, suite.Point{Words: "cut", After: map[int][]scenario.Step{1: {step.Partition{}, step.Reset{}}, 9: {step.Heal{}}}}, 3)
	assert.Equal(t, "base-point-3", sc.Name)
	assert.Equal(t, []scenario.Line{
		{Step: step.Sleep{For: 1}}, {Step: step.Partition{}, Note: "cut"}, {Step: step.Reset{}}, {Step: step.Sleep{For: 2}}, {Step: step.Heal{}},
	}, sc.Steps)
}

func TestEachPointFallsToOneShardWhateverElseWasRecorded(t *testing.T) {
	var points, shared []suite.Point
	for n := range 30 {
		points = append(points, suite.Point{After: map[int][]scenario.Step{0: {step.Sleep{For: time.Duration(n)}}}})
	}
	for shard := 1; shard <= 3; shard++ {
		share := Share(points, shard, 3)
		assert.NotEmpty(t, share)
		assert.Subset(t, share, Share(points[7:], shard, 3))
		shared = append(shared, share...)
	}
	assert.ElementsMatch(t, points, shared)
}

func TestAnotherProgramGetsLongerToComeToAnOperation(t *testing.T) {
	s := newLab(t, nil).Subject
	s.Suite.Generate = func(*rand.Rand) []scenario.Step {
		return []scenario.Step{step.HoldDisk{Name: "h", Node: "db"}, step.AwaitHit{Name: "h", Within: time.Second}}
	}
	wait := func() (within time.Duration) {
		for sc := range (Plan{Runs: 1, Shard: 1, Shards: 1}).Scenarios(s) {
			within = sc.Steps[1].Step.(step.AwaitHit).Within
		}
		return within
	}
	assert.Equal(t, time.Second, wait())
	require.NoError(t, (&catalog.Catalog{}).UseImage("db=example/other", []*catalog.Subject{s}))
	assert.Equal(t, foreignPause, wait())
}
