package explore

import (
	"context"
	"slices"
	"sync"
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
)

// signedLab has one bug for each verb of a scenario, all of the same invariant.
func signedLab(t *testing.T, known map[string]string) *Lab {
	t.Helper()
	lab := newLab(t, nil)
	lab.Run = func(_ context.Context, job runner.Job) *judge.Result {
		r := &judge.Result{Fixture: job.Scenario.Name, Steps: len(job.Scenario.Steps)}
		for _, line := range job.Scenario.Steps {
			violate(r, "safe/"+line.Step.Verb())
		}
		r.Know(known)
		return r
	}
	return lab
}

func TestEachSignatureThatIsNotKnownGetsItsOwnFixture(t *testing.T) {
	lab := signedLab(t, map[string]string{"safe/pause": "reported"})
	q, sc := lab.NewQueue(time.Hour, "safe/release"), longScenario()
	made := make(chan Shrunk)
	go func() {
		defer close(made)
		q.Work(t.Context(), func(s Shrunk, err error) {
			assert.NoError(t, err)
			made <- s
		})
	}()
	q.Add(sc, lab.Run(t.Context(), lab.job(sc)))
	// These come while the queue is still open, as they do while a soak runs.
	for _, verb := range []string{"crash", "reboot", "hold-disk", "power-cut"} {
		s := <-made
		require.Len(t, s.Scenario.Steps, 1)
		assert.Equal(t, verb, s.Scenario.Steps[0].Step.Verb())
		assert.Equal(t, "safe-"+verb, s.Scenario.Name)
	}
	q.Add(sc, lab.Run(t.Context(), lab.job(sc)))
	q.Close()
	_, more := <-made
	assert.False(t, more)
}

func TestAFindingThatDoesNotFailAgainIsTriedFromItsOtherRunsAndThenKept(t *testing.T) {
	for _, secondFails := range []bool{true, false} {
		var runs atomic.Int64
		lab := newLab(t, func(lines []scenario.Line) bool {
			runs.Add(1)
			return secondFails && slices.ContainsFunc(lines, func(l scenario.Line) bool { return l.Step.Verb() == "reboot" })
		})
		short := &scenario.Scenario{Name: "short", Suite: "s", Steps: scenario.Lines(step.Crash{Node: "db"})}
		q := lab.NewQueue(time.Hour)
		for _, sc := range []*scenario.Scenario{longScenario(), short} {
			r := &judge.Result{Steps: len(sc.Steps)}
			violate(r, "safe")
			q.Add(sc, r)
		}
		q.Close()
		var verbs []string
		q.Work(t.Context(), func(s Shrunk, err error) {
			assert.Equal(t, secondFails, err == nil)
			verbs = append(verbs, s.Scenario.Steps[0].Step.Verb())
		})
		assert.Equal(t, []string{map[bool]string{true: "reboot", false: "crash"}[secondFails]}, verbs)
	}
}

func TestTheSecondSignatureOfABugCostsNoRun(t *testing.T) {
	lab := newLab(t, nil)
	lab.Width = 2 * maxWorkers
	lab.Run = func(_ context.Context, job runner.Job) *judge.Result {
		r := &judge.Result{}
		if slices.ContainsFunc(job.Scenario.Steps, func(l scenario.Line) bool { return l.Step.Verb() == "crash" }) {
			violate(r, "safe/old")
			violate(r, "safe/missing")
		}
		return r
	}
	q, sc := lab.NewQueue(time.Hour), longScenario()
	q.Add(sc, lab.Run(t.Context(), lab.job(sc)))
	q.Close()
	var made []int
	q.Work(t.Context(), func(s Shrunk, err error) {
		require.NoError(t, err)
		assert.Equal(t, "Shrunk from the 39 steps of long; it violated "+s.Goal+" in 10 of 10 runs.", s.Scenario.Summary)
		assert.Len(t, s.Scenario.Steps, 1)
		made = append(made, s.Made)
	})
	require.Len(t, made, 2)
	assert.Greater(t, made[0], rateRuns)
	assert.Zero(t, made[1])
}

// provedIn is a run of a scenario whose violation was proved during one of its steps, counted from 0.
func provedIn(sc *scenario.Scenario, proof int) *judge.Result {
	r := &judge.Result{Steps: len(sc.Steps), History: &history.History{}}
	violate(r, "safe")
	for i := range sc.Steps {
		if e := r.History.Add(time.Duration(i), "run", history.Step{Number: i + 1}); i == proof {
			r.Findings[0].Proof = []history.Event{e}
		}
	}
	return r
}

func TestTheRunThatCameSoonestToItsProofIsShrunk(t *testing.T) {
	long := longScenario()
	short := &scenario.Scenario{Name: "short", Suite: "s", Steps: long.Steps[:9]}
	q := newLab(t, nil).NewQueue(0)
	q.Add(short, provedIn(short, 8))
	q.Add(long, provedIn(long, 3))
	q.Close()
	var from []string
	q.Work(t.Context(), func(s Shrunk, _ error) { from = append(from, s.From.Name) })
	assert.Equal(t, []string{"long"}, from)
}

func TestAFailureMayNeedStepsThatCameAfterItsProof(t *testing.T) {
	f := Failure{Scenario: longScenario(), Goal: "safe", Result: provedIn(longScenario(), 3)}
	shrunk, err := newLab(t, cutDuringHold).Shrink(t.Context(), f, time.Hour)
	require.NoError(t, err)
	assert.Equal(t, minimal, shrunk.Scenario.Steps)
}

func TestFindingsOfDifferentRunsAreShrunkSideBySide(t *testing.T) {
	lab := signedLab(t, nil)
	lab.Width = 4
	q, run := lab.NewQueue(time.Hour), lab.Run
	begun := map[string]chan struct{}{"crash": make(chan struct{}), "reboot": make(chan struct{})}
	begin := map[string]func(){}
	for _, s := range []scenario.Step{step.Crash{Node: "db"}, step.Reboot{Node: "db"}} {
		sc := &scenario.Scenario{Name: s.Verb(), Suite: "s", Steps: scenario.Lines(s)}
		q.Add(sc, run(t.Context(), lab.job(sc)))
		begin[sc.Name] = sync.OnceFunc(func() { close(begun[sc.Name]) })
	}
	// No run ends until both shrinks have begun one.
	lab.Run = func(ctx context.Context, job runner.Job) *judge.Result {
		if first, ok := begin[job.Scenario.Name]; ok {
			first()
		}
		<-begun["crash"]
		<-begun["reboot"]
		return run(ctx, job)
	}
	q.Close()
	var goals []string
	q.Work(t.Context(), func(s Shrunk, _ error) { goals = append(goals, s.Goal) })
	assert.ElementsMatch(t, []string{"safe/crash", "safe/reboot"}, goals)
}
