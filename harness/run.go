package harness

import (
	"os"
	"sync/atomic"
	"testing"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/console"
	"github.com/aftershock/aftershock/harness/internal/explore"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/rundir"
	"github.com/aftershock/aftershock/harness/internal/runner"
	"github.com/aftershock/aftershock/harness/internal/scenario"
)

// A Scenario is what a fixture holds, as typed values.
type Scenario struct {
	Steps []Step
	// Target is a target file, or the name of a built-in one. Without it the suite's reference runs.
	Target string
	// Defects are turned on, and Options set, in the target.
	Defects []string
	Options map[string]string
	// Violates lists the invariants that must fail. No other may, except those of MayViolate.
	Violates, MayViolate []string
}

// A Result is how a run came out.
type Result struct {
	// Verdict is "held", "violated" or "inconclusive", and Cause says why it was the last.
	Verdict, Cause string
	// Violated names the invariants that failed, and Violations says how.
	Violated   []string
	Violations []Violation
	// History is as it was saved, with secrets redacted.
	History *history.History
	// Dir holds the run's files until the test ends, and for good if that fails.
	Dir string
}

// Run runs a scenario, and fails the test unless it violates exactly what it
// lists. An inconclusive run fails the test too, as does one that cannot be made
// because a clock cannot be moved. The directory of a run that failed is kept,
// and the failure names it.
//
// It needs Docker, so it skips the test under -short, and never otherwise. A suite
// with a cluster gets a lite one, or kind if AFTERSHOCK_CLUSTER is "kind".
func Run(t testing.TB, s *Suite, sc Scenario) Result {
	t.Helper()
	s, sc.Steps = withFuncs(s, sc.Steps)
	c := newCatalog(t, s)
	if sc.Target != "" {
		if _, err := c.UseTarget(sc.Target); err != nil {
			t.Fatal(err)
		}
	}
	f := catalog.Fixture{Subject: c.Subjects[0], Scenario: &scenario.Scenario{
		Name: t.Name(), Suite: s.Name, Options: sc.Options, Steps: scenario.Lines(sc.Steps...),
	}}
	if len(sc.Violates) > 0 {
		f.Scenario.Reproduces = &scenario.Reproduces{Defects: sc.Defects, Violates: sc.Violates, MayViolate: sc.MayViolate}
	}
	if err := scenario.Check(f.Scenario, f.Subject.Vocabulary()); err != nil {
		t.Fatal(err)
	}
	job := runner.Job{Fixture: f, Defects: sc.Defects, Expect: &judge.Expectation{Violates: sc.Violates, MayViolate: sc.MayViolate}}
	r := newRunner(t).Run(t.Context(), job)
	expect(t, r)
	if r.Dir == "" {
		t.FailNow() // It did not run, which has been reported.
	}
	h, err := rundir.HistoryOf(r)
	if err != nil {
		t.Fatal(err)
	}
	result := Result{Verdict: string(r.Verdict), Violated: r.Violated, Cause: r.Cause, Dir: r.Dir, History: h}
	for _, f := range r.Findings {
		result.Violations = append(result.Violations, f.Violation)
	}
	return result
}

// Verify checks each of the suite's built-in fixtures in a subtest, as the
// verify command does: one whose clocks cannot be moved on this machine or cluster is
// skipped, with the reason, and the test fails if that leaves none.
// It needs Docker and picks its cluster as Run does.
func Verify(t *testing.T, s *Suite) {
	t.Helper()
	c := newCatalog(t, s)
	fixtures, err := c.BuiltIn(c.Subjects...)
	if err != nil {
		t.Fatal(err)
	}
	if len(fixtures) == 0 {
		t.Fatalf("the suite %s has no fixtures; put them in its Fixtures as %s/NAME.yaml", s.Name, s.Name)
	}
	r := newRunner(t)
	var skipped, judged atomic.Bool
	t.Cleanup(func() {
		if skipped.Load() && !judged.Load() {
			t.Error("every fixture was skipped, so nothing was verified")
		}
	})
	for _, f := range fixtures {
		t.Run(f.Scenario.Name, func(t *testing.T) {
			t.Parallel()
			for _, job := range runner.VerifyJobs(f) {
				result := r.Run(t.Context(), job)
				if result.Verdict == judge.Skipped && job.Subject.Lacks(job.Scenario, job.Defects) == "" {
					skipped.Store(true)
					t.Skip(result.Cause)
				}
				judged.Store(true)
				expect(t, result)
			}
		})
	}
}

// Draw returns the steps of a soak's first scenarios on the suite's reference, for the tests of a Workload.
// It fails the test if any is not valid, and needs no Docker.
func Draw(t testing.TB, s *Suite, scenarios int) (all [][]Step) {
	t.Helper()
	plan := explore.Plan{Runs: max(scenarios, 1), Shard: 1, Shards: 1}
	for sc, leftOut := range plan.Scenarios(newCatalog(t, s).Subjects[0]) {
		if len(leftOut) > 0 {
			t.Fatalf("%s has steps that cannot run: %v", sc.Name, leftOut)
		}
		var steps []Step
		for _, line := range sc.Steps {
			steps = append(steps, line.Step)
		}
		all = append(all, steps)
	}
	return all
}

func newCatalog(t testing.TB, s *Suite) *catalog.Catalog {
	t.Helper()
	c, err := catalog.New(s)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// expect fails the test unless a run came out as it should, and otherwise removes its directory at the end.
func expect(t testing.TB, result *judge.Result) {
	t.Helper()
	t.Cleanup(func() {
		if !t.Failed() {
			_ = os.RemoveAll(result.Dir)
		}
	})
	switch {
	case result.Expected:
		t.Log(console.Describe(result))
	case result.Verdict == judge.Skipped:
		t.Error("the scenario cannot run: " + result.Cause)
	default:
		t.Error("\n" + console.Describe(result))
	}
}
