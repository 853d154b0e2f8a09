package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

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
	cmd.Flags().StringVar(&a.flags.target, "target", "", "judge by the settings and the known list of this target `FILE`")
	cmd.Flags().StringVar(&finding, "finding", "", "only print the finding of this `SIGNATURE`, as Markdown for a bug report")
	for _, other := range []string{"json", "junit", "markdown", "previous", "target"} {
		cmd.MarkFlagsMutuallyExclusive("finding", other)
	}
	return cmd
}

// findSaved returns the run directories and the soaks at or under some paths.
func findSaved(paths []string) (dirs []string, shards []explore.Shard, err error) {
	var soaks []string
	for _, root := range paths {
		foundRuns, err := rundir.Find(root, rundir.VerdictFile, rundir.HistoryFile)
		if err != nil {
			return nil, nil, err
		}
		foundSoaks, err := rundir.Find(root, explore.LedgerFile)
		if err != nil {
			return nil, nil, err
		}
		if len(foundRuns)+len(foundSoaks) == 0 {
			return nil, nil, fmt.Errorf("%s holds no %s; give a directory that a run wrote, or one above it", root, rundir.HistoryFile)
		}
		dirs, soaks = append(dirs, foundRuns...), append(soaks, foundSoaks...)
	}
	soaks = distinct(soaks)
	// What a shrink kept is one of its soak's findings over again.
	dirs = slices.DeleteFunc(distinct(dirs), func(dir string) bool {
		if !slices.ContainsFunc(soaks, func(soak string) bool { return absolute(soak) == filepath.Dir(absolute(dir)) }) {
			return false
		}
		r, err := rundir.ReadResult(dir)
		return err == nil && !r.Generated
	})
	for _, dir := range soaks {
		shard, err := explore.ReadLedger(dir)
		if err != nil {
			return nil, nil, err
		}
		shards = append(shards, shard)
	}
	return dirs, shards, nil
}

// distinct sorts paths, and keeps one spelling of each.
func distinct(paths []string) []string {
	slices.SortFunc(paths, func(a, b string) int { return strings.Compare(absolute(a), absolute(b)) })
	return slices.CompactFunc(paths, func(a, b string) bool { return absolute(a) == absolute(b) })
}

func absolute(path string) string {
	abs, _ := filepath.Abs(path) // It fails only with no working directory, in which nothing relative was found.
	return abs
}

func (a *app) report(ctx context.Context, paths []string) error {
	if err := a.checkTolerance(); err != nil {
		return err
	}
	if _, err := a.applyFlags(); err != nil {
		return err
	}
	dirs, shards, err := findSaved(paths)
	if err != nil {
		return err
	}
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
	searches := a.searches(results, shards)
	if err := a.compare(searches); err != nil {
		return errors.Join(append(damaged, err)...)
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

// compare gives the searches what --previous found, and refuses a --target that judged none of them.
func (a *app) compare(searches []triage.Search) error {
	if a.flags.target != "" && !slices.ContainsFunc(searches, func(s triage.Search) bool { return a.givenTarget(s.Suite) != nil }) {
		return fmt.Errorf("--target: %s is of another suite than these runs; leave it out", a.flags.target)
	}
	for i, s := range searches {
		previous, err := a.previousFindings(s.Suite, s.Results[0].Setup)
		if previous == nil {
			return err
		}
		earlier := triage.Earlier{}
		for _, f := range previous {
			earlier[f.Signature] = 0
		}
		searches[i].Add(triage.Search{Earlier: earlier})
	}
	return nil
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
	saved, err := rundir.ReadResult(dir)
	if err != nil {
		return nil, err
	}
	subject, err := a.catalog.Subject(saved.Suite)
	if err != nil {
		return nil, fmt.Errorf("%s:1:1: %w", filepath.Join(dir, rundir.VerdictFile), err)
	}
	if t := a.givenTarget(saved.Suite); t != nil {
		saved.Settings = t.Settings
		saved.Know(t.Known)
	}
	h, err := rundir.ReadHistory(dir)
	if err != nil {
		return rundir.Doubted(saved, err), err
	}
	if err := report.PageFormat.Check(filepath.Join(dir, rundir.ReportFile)); err != nil {
		return saved, fmt.Errorf("%w; move it out of the run's directory", err)
	}
	result, err := rundir.JudgeAgain(saved, h, subject.Suite.Invariants)
	if err != nil {
		return result, environmentError{err}
	}
	return result, nil
}
