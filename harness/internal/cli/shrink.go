package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/console"
	"github.com/aftershock/aftershock/harness/internal/explore"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/rundir"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/suggest"
)

const defaultBudget = 5 * time.Minute

func (a *app) shrinkCommand() *cobra.Command {
	var goal string
	var budget time.Duration
	cmd := &cobra.Command{
		Use:   "shrink RUN_DIR|SOAK_DIR|FIXTURE",
		Short: "Cut a failing scenario down to a short fixture",
		Long: `Remove steps and arguments while the same signature is still violated, and write
the result as a fixture with its measured rate of reproduction. The defects are those
of --defect, or else of the run or the fixture; so is the cluster. The exit code is 1 once one is written.
Given a soak's directory, it shrinks each finding there whose fixture is missing, unsure or cut short.`,
		Example:           "  aftershock shrink runs/2026-12-25T10-00-00-seed-7-run-12 --cluster lite",
		Args:              cobra.MatchAll(needs("a run directory or a fixture"), cobra.MaximumNArgs(1)),
		ValidArgsFunction: a.completeFixtures(),
		RunE: func(cmd *cobra.Command, args []string) error {
			if budget <= 0 {
				return errors.New("--budget leaves no time; give one such as 5m")
			}
			if _, err := os.Stat(filepath.Join(args[0], explore.LedgerFile)); err == nil {
				return a.shrinkSoak(cmd, args[0], goal, budget)
			}
			f, saved, err := a.loadFailure(args[0], cmd.Flags().Changed("cluster"))
			if err != nil {
				return err
			}
			failure, err := failureOf(f, saved, goal)
			if err != nil {
				return err
			}
			return a.withLab(cmd.Context(), f.Subject, func(lab *explore.Lab, c *console.Console) error {
				shrunk, err := lab.Shrink(cmd.Context(), failure, budget)
				if err == nil {
					_, err = a.handOver(c, shrunk)
				}
				if errors.Is(err, explore.ErrNotReproduced) && cmd.Context().Err() == nil {
					c.Printf("nothing to shrink: %v", err)
					return nil
				} else if err != nil {
					return environmentError{err}
				}
				for _, r := range shrunk.Results {
					c.JSON(r)
				}
				a.code = judge.ExitViolated
				return a.publish(c, outcome{results: shrunk.Results})
			})
		},
	}
	a.addRunFlags(cmd)
	a.addDefectFlag(cmd)
	cmd.Flags().StringVar(&goal, "invariant", "", "the `NAME` of the invariant to keep violated (default: the first that is)")
	cmd.Flags().StringVar(&goal, "signature", "", "the `SIGNATURE` to keep violated (default: the run's first that is not known)")
	cmd.MarkFlagsMutuallyExclusive("invariant", "signature")
	cmd.Flags().DurationVar(&budget, "budget", defaultBudget, "the `TIME` to spend on a fixture")
	return cmd
}

// shrinkSoak does the shrinking that a soak left undone, or that of one goal, and puts the fixtures with the soak's own.
func (a *app) shrinkSoak(cmd *cobra.Command, dir, goal string, budget time.Duration) error {
	findings, err := a.savedFindings([]string{dir})
	if err != nil {
		return err
	}
	var passOver []string
	var runs []*judge.Result
	for _, f := range findings {
		breaks := func(r *judge.Result) bool { return slices.Contains(r.Invariants(f.Signature), goal) }
		wanted := goal == "" || goal == f.Signature || slices.ContainsFunc(f.Runs, breaks)
		if !wanted || !f.Red() || f.Fixture.Sure() && !f.Fixture.CutShort {
			passOver = append(passOver, f.Signature)
			continue
		}
		// The work that went into a fixture is not done again.
		if r, err := rundir.ReadResult(f.Fixture.Dir); f.Fixture.Dir != "" && err == nil {
			runs = append(runs, r)
		}
		runs = append(runs, slices.DeleteFunc(kept(f.Runs), func(r *judge.Result) bool { return slices.Contains(runs, r) })...)
	}
	if len(runs) == 0 {
		return a.write([]byte("nothing to shrink: no such finding has a run, is not known and lacks a sure fixture\n"))
	}
	first, _, err := a.loadFailure(runs[0].Dir, cmd.Flags().Changed("cluster"))
	if err != nil {
		return err
	}
	if !cmd.Flags().Changed("out") {
		a.flags.out = dir
	}
	scenarios := make([]*scenario.Scenario, len(runs))
	for i, r := range runs {
		loaded, err := a.catalog.Load(filepath.Join(r.Dir, rundir.ScenarioFile))
		if err != nil {
			return err
		}
		scenarios[i] = loaded[0].Scenario
	}
	return a.withLab(cmd.Context(), first.Subject, func(lab *explore.Lab, c *console.Console) error {
		queue := lab.NewQueue(budget, passOver...)
		for i, r := range runs {
			queue.Add(scenarios[i], r)
		}
		queue.Close()
		_, err := a.makeFixtures(cmd.Context(), queue, c)
		a.code = judge.ExitViolated
		if err := errors.Join(err, context.Cause(cmd.Context())); err != nil {
			return environmentError{err}
		}
		return nil
	})
}

// failureOf picks the goal of a shrink. A run's invariant is narrowed to its first signature there.
func failureOf(f catalog.Fixture, saved *judge.Result, goal string) (explore.Failure, error) {
	names := f.Subject.Vocabulary().Invariants
	if name := judge.InvariantOf(goal); goal != "" && !slices.Contains(names, name) {
		return explore.Failure{}, suggest.Unknown("invariant", name, names)
	}
	failure := explore.Failure{Scenario: f.Scenario, Goal: goal}
	if saved == nil {
		if says := f.Scenario.Reproduces; goal == "" && says != nil && len(says.Violates) > 0 {
			failure.Goal = says.Violates[0]
		}
		return failure, nil
	}
	for _, key := range slices.Concat(saved.NewSignatures(), saved.Signatures(), saved.New()) {
		if goal == "" || goal == key || slices.Contains(saved.Invariants(key), goal) {
			failure.Goal, failure.Result = key, saved
			break
		}
	}
	return failure, nil
}

// loadFailure reads a fixture, or a run's scenario and its result.
// It takes its defects, and a run's cluster, unless flags name them.
func (a *app) loadFailure(arg string, clusterGiven bool) (f catalog.Fixture, saved *judge.Result, err error) {
	if info, err := os.Stat(arg); err == nil && info.IsDir() {
		if saved, err = rundir.ReadResult(arg); err != nil {
			return f, nil, err
		}
		if !clusterGiven && saved.Cluster != "" {
			a.flags.cluster = saved.Cluster
		}
		arg = filepath.Join(arg, rundir.ScenarioFile)
	}
	if f, err = a.loadOne(arg); err != nil {
		return f, nil, err
	}
	var defects []string
	switch says := f.Scenario.Reproduces; {
	case saved != nil && saved.Target != f.Subject.Target.Name:
		return f, nil, fmt.Errorf("that run was made on the target %s; give its file with --target", saved.Target)
	case saved != nil && len(saved.Images) > 0 && len(f.Subject.Images) == 0:
		return f, nil, fmt.Errorf("that run was made with another image; give --image %s", strings.Join(saved.Images, " --image "))
	case saved != nil:
		defects = saved.Defects
	case says != nil && f.Subject.Lacks(f.Scenario, says.Defects) == "":
		defects = says.Defects
	}
	if len(a.flags.defects) == 0 {
		a.flags.defects = defects
	}
	return f, saved, a.checkLab(f.Subject)
}
