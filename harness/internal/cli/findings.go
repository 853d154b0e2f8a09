package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/aftershock/aftershock/harness/internal/console"
	"github.com/aftershock/aftershock/harness/internal/explore"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/report"
	"github.com/aftershock/aftershock/harness/internal/rundir"
	"github.com/aftershock/aftershock/harness/internal/suggest"
	"github.com/aftershock/aftershock/harness/internal/triage"
)

func checkShrink(budget time.Duration) error {
	if budget < 0 {
		return errors.New("--shrink cannot be negative; give a time such as 5m, or 0 for none")
	}
	return nil
}

// handOver saves what a shrink made, and says how it went.
func (a *app) handOver(c *console.Console, s explore.Shrunk) (triage.Fixture, error) {
	if len(s.Results) > 0 || len(s.Scenario.Steps) < len(s.From.Steps) {
		c.Printf("shrunk %s from %d steps to %d in %s and %d runs; %s",
			s.From.Name, len(s.From.Steps), len(s.Scenario.Steps), s.Took, s.Made, s.Rate())
		if !s.Minimal {
			c.Printf("  the search was cut short; shrinking it again may take more away")
		}
	} else {
		c.Printf("kept %s as it is, for %s", s.From.Name, s.Goal)
	}
	if s.Doubt != "" {
		c.Printf("  mend it before you commit it, for verify would be inconclusive: %s", s.Doubt)
	}
	path, err := a.saveFixture(s.Scenario)
	if err != nil {
		return triage.Fixture{}, err
	}
	c.Printf("  fixture %s", path)
	c.Printf("  again   %s", a.again(path, s.Scenario.Reproduces.Defects))
	f := triage.Fixture{
		Suite: s.Scenario.Suite, Signature: s.Goal, Path: path, Steps: len(s.Scenario.Steps),
		Failed: s.Reproduced, Runs: len(s.Results), Dir: s.Dir, CutShort: !s.Minimal,
	}
	return f, f.List()
}

// makeFixtures works through a queue, and returns the fixtures that it saved.
func (a *app) makeFixtures(ctx context.Context, q *explore.Queue, c *console.Console) (made []triage.Fixture, err error) {
	q.Work(ctx, func(s explore.Shrunk, notShrunk error) {
		if notShrunk != nil {
			c.Printf("%s was not shrunk: %v", s.From.Name, notShrunk)
		}
		f, saveErr := a.handOver(c, s)
		if err = errors.Join(err, saveErr); f.Path != "" {
			made = append(made, f)
		}
	})
	return made, err
}

func (a *app) addPreviousFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.flags.previous, "previous", "",
		"say which findings are new, still there or gone since the results under `DIR`")
}

// previousFindings reads the results of --previous, and changes none. It returns nil without that flag.
func (a *app) previousFindings() ([]triage.Finding, error) {
	if a.flags.previous == "" {
		return nil, nil
	}
	findings, err := a.savedFindings([]string{a.flags.previous})
	if err != nil {
		return nil, fmt.Errorf("--previous: %w", err)
	}
	return findings, nil
}

// printFinding writes a bug report from the run of the finding's fixture, or else from its best run.
func (a *app) printFinding(paths []string, signature string) error {
	findings, err := a.savedFindings(paths)
	if err != nil {
		return err
	}
	var signatures []string
	for _, f := range findings {
		if f.Example() == "" {
			continue
		}
		if signatures = append(signatures, f.Signature); f.Signature != signature {
			continue
		}
		r, invariants, err := a.openRun(f.Example())
		if err != nil {
			return err
		}
		r, h, err := rundir.Read(r, invariants)
		if err != nil {
			return err
		}
		return report.Bug(a.stdout, f, r, h)
	}
	if len(signatures) == 0 {
		return errors.New("--finding: these runs show no violation; give the directory of one that does")
	}
	return fmt.Errorf("--finding: %w", suggest.Unknown("signature", signature, signatures))
}

// concludeSoak sums up generated runs. Any trouble goes into the Markdown too.
func (a *app) concludeSoak(c *console.Console, searches []triage.Search, trouble error) error {
	var out outcome
	codes := []int{judge.ExitHeld}
	for _, s := range searches {
		out.results, out.findings = append(out.results, s.Results...), append(out.findings, s.Findings()...)
		out.summary, codes = append(out.summary, s.Summary()...), append(codes, s.ExitCode(a.flags.tolerated))
	}
	switch {
	case len(searches) == 0:
		a.code = judge.ExitInconclusive
	case slices.Contains(codes, judge.ExitViolated):
		a.code = judge.ExitViolated
	default:
		a.code = slices.Max(codes)
	}
	for _, line := range out.summary {
		c.Printf("%s", line)
	}
	if trouble != nil {
		out.summary = append(out.summary, strings.Split(trouble.Error(), "\n")...)
	}
	out.listed = kept(out.results)
	return a.publish(c, out)
}

// kept leaves out the runs that have no directory, which are too many to list and are only counted.
func kept(results []*judge.Result) []*judge.Result {
	return slices.DeleteFunc(slices.Clone(results), func(r *judge.Result) bool { return r.Dir == "" })
}
