package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/aftershock/aftershock/harness/internal/console"
	"github.com/aftershock/aftershock/harness/internal/explore"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/report"
	"github.com/aftershock/aftershock/harness/internal/rundir"
	"github.com/aftershock/aftershock/harness/internal/target"
	"github.com/aftershock/aftershock/harness/internal/triage"
)

func (a *app) reportCommand() *cobra.Command {
	var finding string
	cmd := &cobra.Command{
		Use:   "report RUN_DIR...",
		Short: "Judge and draw saved runs again, with no Docker",
		Long: `Judge saved runs with today's invariants, and write their verdicts and pages again.
A directory that holds runs stands for all of them. The shards of a soak are merged,
and one that is missing or did not end gives exit code 3. A run whose history has
been lost or harmed keeps its verdict and its page.`,
		Example: `  aftershock report runs --junit junit.xml
  aftershock report runs --target my-operator.yaml
  aftershock report runs --finding 'recovers/does not stay up and ready' >bug.md`,
		Args: needs("a run directory"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if finding != "" {
				return a.printFinding(args, finding)
			}
			return a.report(cmd.Context(), args)
		},
	}
	a.addToleranceFlag(cmd)
	a.addOutputFlags(cmd)
	a.addPreviousFlag(cmd)
	cmd.Flags().StringVar(&a.flags.target, "target", "", "judge by the settings, the invariants and the known list of this target `FILE`")
	cmd.Flags().StringVar(&finding, "finding", "", "only print the finding of this `SIGNATURE`, as Markdown for a bug report")
	for _, other := range []string{"json", "junit", "markdown", "previous", "target"} {
		cmd.MarkFlagsMutuallyExclusive("finding", other)
	}
	return cmd
}

func (a *app) report(ctx context.Context, paths []string) error {
	if err := a.checkTolerance(); err != nil {
		return err
	}
	subjects, err := a.applyFlags()
	if err != nil {
		return err
	}
	saved, err := openArchive(paths)
	if err != nil {
		return err
	}
	if a.flags.target != "" && saved.lacks(subjects[0].Suite.Name) {
		return fmt.Errorf("--target: %s is of another suite than these runs; leave it out", a.flags.target)
	}
	previous, err := a.previousFindings()
	if err != nil {
		return err
	}
	dirs, shards := saved.dirs, saved.shards
	if len(dirs) > 1 || len(shards) > 0 {
		if err := a.checkIndex(); err != nil {
			return err
		}
	}
	if err := a.prepareOutputs(); err != nil {
		return err
	}
	c := console.New(a.stdout, a.stderr, a.flags.json)
	var results []*judge.Result
	// One damaged run must not cost the report of the others.
	var damaged []error
	for _, dir := range dirs {
		if ctx.Err() != nil {
			return environmentError{context.Cause(ctx)}
		}
		result, err := a.judgeAgain(dir)
		if err != nil {
			damaged = append(damaged, err)
		}
		if result != nil {
			c.Result(result)
			results = append(results, result)
		}
	}
	// Beside runs that could be judged, a damaged one is a doubt, and must not hide a violation.
	if len(damaged) > 0 && len(damaged) < len(dirs) {
		damaged = []error{environmentError{errors.Join(damaged...)}}
	}
	for _, shard := range shards {
		a.judgeBare(shard, results, len(damaged) == 0)
		for _, result := range shard.Bare {
			c.JSON(result)
		}
	}
	searches := a.searches(results, saved)
	for i, s := range searches {
		searches[i].Add(nil, triage.Remember(previous, s.Suite, s.Results[0].Setup))
	}
	if len(shards) == 0 {
		return errors.Join(append(damaged, a.concludeSearches(c, searches))...)
	}
	gaps := explore.Gaps(shards)
	if err := errors.Join(gaps, a.concludeSoak(c, searches, gaps)); err != nil {
		damaged = append(damaged, environmentError{err})
	}
	return errors.Join(damaged...)
}

// givenTarget returns that of --target if it is of this suite, and otherwise nil.
func (a *app) givenTarget(suite string) *target.Target {
	if s, err := a.catalog.Subject(suite); err == nil && s.Target != s.Reference {
		return s.Target
	}
	return nil
}

// judgeBare does what it can for the runs of which only a line is left. A signature is withdrawn from
// them once all the examples that were kept of it, which stand for them, no longer show it.
func (a *app) judgeBare(shard explore.Shard, examples []*judge.Result, whole bool) {
	gone := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(shard.Exemplified))), func(signature string) bool {
		return !whole || slices.ContainsFunc(examples, func(r *judge.Result) bool { return r.Suite == shard.Suite && r.Shows(signature) })
	})
	for _, r := range shard.Bare {
		if t := a.givenTarget(r.Suite); t != nil {
			r.Know(t.Known)
		}
		r.Withdraw(gone)
	}
}

// judgeAgain may return a result beside its error: what stands of a run whose history was harmed.
func (a *app) judgeAgain(dir string) (*judge.Result, error) {
	saved, invariants, err := a.openRun(dir)
	if err != nil {
		return nil, err
	}
	if t := a.givenTarget(saved.Suite); t != nil {
		// The run did not wait for what its own target left unchecked, so that stays so.
		unchecked := map[string]string{}
		maps.Copy(unchecked, saved.Unchecked)
		maps.Copy(unchecked, t.Unchecked)
		same := len(unchecked) == len(saved.Unchecked) &&
			maps.Equal(saved.Settings, t.Settings) && fmt.Sprint(saved.Rules) == fmt.Sprint(t.Invariants)
		if saved.Know(t.Known); saved.Final && !same {
			err := fmt.Errorf("%s: the verdict (%s) rests on something that is redacted, so it was left as it is; "+
				"run it again with that target", dir, saved.Verdict)
			return rundir.Doubted(saved, err), environmentError{err}
		}
		saved.Settings, saved.Rules, saved.Unchecked = t.Settings, t.Invariants, unchecked
	}
	h, err := rundir.ReadHistory(dir)
	if err != nil {
		return rundir.Doubted(saved, err), err
	}
	if err := report.PageFormat.Check(filepath.Join(dir, rundir.ReportFile)); err != nil {
		return saved, fmt.Errorf("%w; move it out of the run's directory", err)
	}
	result, err := rundir.JudgeAgain(saved, h, invariants)
	if err != nil {
		return result, environmentError{err}
	}
	return result, nil
}
