// Package explore looks for bugs that no fixture knows: it draws scenarios at
// random, shrinks those that fail, and tries each fault at each site of a workload.
package explore

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/runner"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/step"
)

// A Lab runs scenarios of one suite on one target.
type Lab struct {
	Subject *catalog.Subject
	// Defects are passed on to the runs and written into fixtures. Nothing here reads them.
	Defects []string
	Run     func(context.Context, runner.Job) *judge.Result
	// WarmUp readies what Width runs will need, in the background, until stop is called.
	WarmUp func(context.Context) (stop func())
	// Width is how many runs can go at once.
	Width int
	// Status is given a line of progress whenever it changes.
	Status func(string)
}

func (l *Lab) job(sc *scenario.Scenario) runner.Job {
	return runner.Job{Fixture: catalog.Fixture{Scenario: sc, Subject: l.Subject}, Defects: l.Defects, Generated: true}
}

// discard removes the directory of a run that showed nothing worth its space.
func discard(r *judge.Result) {
	if r.Dir != "" && os.RemoveAll(r.Dir) == nil {
		r.Dir, r.Again = "", ""
	}
}

func withSteps(sc *scenario.Scenario, steps []scenario.Line) *scenario.Scenario {
	changed := *sc
	changed.Steps = steps
	return &changed
}

// foreignPause is the least time that a search gives a program which it does not know to come to an operation.
const foreignPause = 6 * time.Second

// unhurried lengthens the waits for a catch, which generators and sweeps keep short for the references' sake.
func unhurried(s *catalog.Subject, sc *scenario.Scenario) *scenario.Scenario {
	if !s.Foreign() {
		return sc
	}
	sc = withSteps(sc, slices.Clone(sc.Steps))
	for i, line := range sc.Steps {
		if wait, ok := line.Step.(step.AwaitHit); ok && wait.Within > 0 {
			wait.Within = max(wait.Within, foreignPause)
			sc.Steps[i].Step = wait
		}
	}
	return sc
}

// runnable drops the steps that the target cannot run, and those that need a step which is gone.
// It counts them by the reason.
func runnable(s *catalog.Subject, sc *scenario.Scenario) (_ *scenario.Scenario, leftOut map[string]int) {
	vocabulary := s.Vocabulary()
	if scenario.Check(sc, vocabulary) == nil && s.Lacks(sc, nil) == "" {
		return sc, nil
	}
	kept, leftOut := withSteps(sc, nil), map[string]int{}
	for _, line := range sc.Steps {
		longer := withSteps(sc, append(slices.Clip(kept.Steps), line))
		if lack := s.LacksFor(line.Step); lack != "" {
			leftOut[line.Step.Verb()+" "+lack]++
		} else if scenario.Check(longer, vocabulary) != nil {
			leftOut[line.Step.Verb()+" needs a step that was left out, or clashes with one before it"]++
		} else {
			kept = longer
		}
	}
	return kept, leftOut
}
