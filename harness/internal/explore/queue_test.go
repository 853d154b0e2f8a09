package explore

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
