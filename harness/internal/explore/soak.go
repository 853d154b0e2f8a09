package explore

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/runner"
	"github.com/aftershock/aftershock/harness/internal/scenario"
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
	scenarios := func(yield func(*scenario.Scenario) bool) {
		for sc := range s.Scenarios(l.Subject) {
			if over() || !yield(sc) {
				return
			}
		}
	}
	runner.Each(ctx, l.Width, scenarios, func(sc *scenario.Scenario) {
		r := l.Run(ctx, l.job(sc))
		found := len(r.New()) > 0
		if !found && (r.Cause == "" || ctx.Err() != nil) {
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
		if doneErr := s.Done(sc, r); doneErr != nil {
			err = doneErr
		} else if broken >= maxBrokenInARow {
			err = fmt.Errorf("gave up after %d inconclusive runs in a row", maxBrokenInARow)
		}
		l.Status(s.progress(runs, findings, time.Since(began)))
	})
	return err
}

// maxExamples is how many runs keep their directories for one invariant, so that a common bug cannot fill the disk.
const maxExamples = 20

// examples counts the violations of each invariant, and under "" the runs that were only inconclusive.
type examples map[string]int

// enough counts a run, and reports whether there were enough of all that it violated.
func (e examples) enough(r *judge.Result) bool {
	enough, names := true, r.New()
	if len(names) == 0 {
		names = []string{""}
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
