package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/rundir"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/target"
	"github.com/aftershock/aftershock/harness/internal/world"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/harness/suite"
)

// baselineRuns is how often a workload is run with no fault. Two runs show what varies by itself.
const baselineRuns = 2

// baselines holds what a suite kept of each workload's runs with no fault.
type baselines struct{ byWorkload sync.Map }

// A workload is all that decides how a run with no fault goes.
type workload struct {
	target         *target.Target
	defects, steps string
}

type baseline struct {
	// turn guards records. Unlike a mutex, it lets a run that is ended stop waiting.
	turn    chan struct{}
	records []history.Record
}

// of returns the records with which a job's history starts, and makes the runs that
// are missing. The caller must hold neither a cluster nor a turn, which those need.
// A failure is not remembered, so one bad moment does not cost a whole soak.
func (all *baselines) of(ctx context.Context, job Job, run func(context.Context, Job) *judge.Result) ([]history.Record, error) {
	s := job.Subject.Suite
	if s.Baseline == nil {
		return nil, nil
	}
	sc := withoutFaults(s, job.Scenario)
	if job.Lingers {
		sc.Steps = sc.Steps[:len(sc.Steps)-1]
	}
	// The run that a sweep records is compared too, so that no point is blamed for a workload that disagrees with itself.
	if len(sc.Steps) == len(job.Scenario.Steps) && job.Trace == "" {
		return nil, nil
	}
	key := workload{job.Subject.Target, strings.Join(slices.Sorted(slices.Values(job.Defects)), ","), string(scenario.Format(sc))}
	stored, _ := all.byWorkload.LoadOrStore(key, &baseline{turn: make(chan struct{}, 1)})
	b := stored.(*baseline)
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	sc.Name = job.Scenario.Name + "-baseline"
	// One after the other, so that what depends on the clock differs between them.
	for len(b.records) < baselineRuns {
		result := run(ctx, Job{Fixture: catalog.Fixture{Scenario: sc, Subject: job.Subject}, Defects: job.Defects, baseline: true})
		if result.Verdict == judge.Skipped {
			verb := step.SkipTime{}.Verb()
			return nil, &world.ClockRefusal{Verb: verb, Reason: strings.TrimPrefix(result.Cause, verb+" ")}
		}
		// A job with a limit is a shrink's candidate, and many of those cannot work.
		if result.Cause != "" && result.Dir != "" && ctx.Err() == nil && job.Limit == 0 {
			return nil, fmt.Errorf("the same steps failed with no fault, in %s: %s", result.Dir, result.Cause)
		}
		h, err := takeHistory(result)
		if err != nil {
			return nil, fmt.Errorf("the same steps with no fault: %w", err)
		}
		b.records = append(b.records, s.Baseline(h))
	}
	return b.records, nil
}

// takeHistory reads the history of a run that went well, and removes the run's directory.
func takeHistory(result *judge.Result) (*history.History, error) {
	defer func() { _ = os.RemoveAll(result.Dir) }()
	if result.Cause != "" {
		return nil, errors.New(result.Cause)
	}
	return rundir.HistoryOf(result)
}

// withoutFaults keeps the suite's own steps and those that let time pass, and neither the name nor the notes.
func withoutFaults(s *suite.Suite, sc *scenario.Scenario) *scenario.Scenario {
	plain := &scenario.Scenario{Suite: sc.Suite, Options: sc.Options}
	for _, line := range sc.Steps {
		_, sleep := line.Step.(step.Sleep)
		_, skip := line.Step.(step.SkipTime)
		if sleep || skip || slices.ContainsFunc(s.Steps, func(k suite.StepKind) bool { return k.Zero.Verb() == line.Step.Verb() }) {
			plain.Steps = append(plain.Steps, scenario.Line{Step: line.Step})
		}
	}
	return plain
}
