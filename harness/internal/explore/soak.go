package explore

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/runner"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/triage"
)

// maxBrokenInARow ends a soak whose engine or image is broken, before it fills the disk with the same error.
const maxBrokenInARow = 10

// A Soak is one shard's work.
type Soak struct {
	Plan
	// Duration, if set, is the time after which no run is begun.
	Duration time.Duration
	// FailFast stops at the first finding.
	FailFast bool
	// Done is called for each run that ended, one at a time. An error ends the soak.
	Done func(*scenario.Scenario, *judge.Result) error
}

// Soak makes the runs. Of those that held, only the result is kept.
func (l *Lab) Soak(ctx context.Context, s Soak) error {
	var (
		mu                     sync.Mutex
		runs, findings, broken int
		err                    error
	)
	began, kept := time.Now(), examples{}
	over := func() bool {
		mu.Lock()
		defer mu.Unlock()
		return err != nil || s.FailFast && findings > 0 || s.Duration > 0 && time.Since(began) >= s.Duration
	}
	jobs := func(yield func(runner.Job) bool) {
		for sc, leftOut := range s.Scenarios(l.Subject) {
			job := l.job(sc)
			job.LeftOut = leftOut
			if over() || !yield(job) {
				return
			}
		}
	}
	runner.Each(ctx, l.Width, jobs, func(job runner.Job) {
		r := l.Run(ctx, job)
		found := len(r.New()) > 0
		if r.Verdict == judge.Held || !found && ctx.Err() != nil {
			discard(r)
		}
		if !found && r.Cause != "" && ctx.Err() != nil {
			return
		}

		mu.Lock()
		defer mu.Unlock()
		runs++
		if found {
			findings++
		}
		if r.Dir != "" && kept.enough(r) {
			discard(r)
		}
		if broken++; r.Code() != judge.ExitInconclusive {
			broken = 0
		}
		if doneErr := s.Done(job.Scenario, r); doneErr != nil {
			err = doneErr
		} else if broken >= maxBrokenInARow {
			err = fmt.Errorf("gave up after %d inconclusive runs in a row", maxBrokenInARow)
		}
		l.Status(s.progress(runs, findings, time.Since(began)))
	})
	return err
}

// maxExamples is how many runs keep their directories for one signature, so that a common bug cannot fill the disk.
const maxExamples = 20

// examples counts the runs of each signature, and under "" the runs that were only inconclusive.
type examples map[string]int

// enough counts a run, and reports whether there were enough of all that it violated.
func (e examples) enough(r *judge.Result) bool {
	enough, names := true, r.Signatures()
	if r.Code() == judge.ExitInconclusive {
		names = append(names, "")
	}
	for _, name := range names {
		e[name]++
		enough = enough && e[name] > maxExamples
	}
	return enough
}

func (s Soak) progress(runs, findings int, spent time.Duration) string {
	left := s.Duration - spent
	if s.Runs > 0 {
		left = spent / time.Duration(runs) * time.Duration(s.count()-runs)
	}
	outlook := max(left, 0).Round(time.Second).String() + " left"
	switch {
	case s.FailFast && findings > 0:
		outlook = "ending with the runs under way"
	case s.FailFast:
		outlook += " if none violates"
	}
	return fmt.Sprintf("%d runs, %.0f an hour, %d violated, %s", runs, float64(runs)/spent.Hours(), findings, outlook)
}

// replayRuns is how often a fixture that once failed every time must hold for its finding to be gone.
// One that rested on chance gets as many as measured its rate.
const replayRuns = 3

// Replay runs the fixture of an earlier finding until it shows the signature, and returns that run. If none
// does, it counts those that reached a verdict.
func (l *Lab) Replay(ctx context.Context, sc *scenario.Scenario, f triage.Fixture) (shown *judge.Result, passed int) {
	runs := rateRuns
	if f.Sure() {
		runs = replayRuns
	}
	for ; runs > 0 && ctx.Err() == nil; runs-- {
		l.Status("replaying the fixture of " + f.Signature)
		r := l.Run(ctx, l.job(sc))
		if r.Shows(f.Signature) {
			return r, 0
		}
		if discard(r); r.Cause == "" && allBit(r) {
			passed++
		}
	}
	return nil, passed
}
