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
	var invariant string
	var budget time.Duration
	cmd := &cobra.Command{
		Use:   "shrink RUN_DIR|FIXTURE",
		Short: "Cut a failing scenario down to a short fixture",
		Long: `Remove steps and arguments while the same invariant is still violated, and write
the result as a fixture with its measured rate of reproduction. The defects are those
of --defect, or else of the run or the fixture; so is the cluster. The exit code is 1 once one is written.`,
		Example:           "  aftershock shrink runs/2026-12-25T10-00-00-seed-7-run-12 --cluster lite",
		Args:              cobra.MatchAll(needs("a run directory or a fixture"), cobra.MaximumNArgs(1)),
		ValidArgsFunction: a.completeFixtures(),
		RunE: func(cmd *cobra.Command, args []string) error {
			if budget <= 0 {
				return errors.New("--budget leaves no time; give one such as 5m")
			}
			f, violated, err := a.loadFailure(args[0], cmd.Flags().Changed("cluster"))
			if err != nil {
				return err
			}
			if names := f.Subject.Vocabulary().Invariants; invariant != "" && !slices.Contains(names, invariant) {
				return fmt.Errorf("--invariant: %w", suggest.Unknown("invariant", invariant, names))
			}
			if invariant == "" && len(violated) > 0 {
				invariant = violated[0]
			}
			return a.withLab(cmd.Context(), f.Subject, func(lab *explore.Lab, c *console.Console) error {
				shrunk, err := a.shrink(cmd.Context(), lab, c, f.Scenario, invariant, budget)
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
				return a.publish(c, shrunk.Results, nil, nil)
			})
		},
	}
	a.addRunFlags(cmd)
	a.addDefectFlag(cmd)
	cmd.Flags().StringVar(&invariant, "invariant", "", "the `NAME` of the invariant to keep violated (default: the first that is)")
	cmd.Flags().DurationVar(&budget, "budget", defaultBudget, "the `TIME` to spend")
	return cmd
}

// loadFailure reads a fixture or a run's scenario with the invariants that it
// violates. It takes its defects, and a run's cluster, unless flags name them.
func (a *app) loadFailure(arg string, clusterGiven bool) (f catalog.Fixture, violated []string, err error) {
	var saved *judge.Result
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
		violated, defects = saved.New(), saved.Defects
	case says != nil:
		violated = says.Violates
		if f.Subject.Lacks(f.Scenario, says.Defects) == "" {
			defects = says.Defects
		}
	}
	if len(a.flags.defects) == 0 {
		a.flags.defects = defects
	}
	return f, violated, a.checkLab(f.Subject)
}

func (a *app) shrink(ctx context.Context, lab *explore.Lab, c *console.Console, sc *scenario.Scenario, invariant string, budget time.Duration) (explore.Shrunk, error) {
	began := time.Now()
	shrunk, err := lab.Shrink(ctx, sc, invariant, budget)
	if err != nil {
		return shrunk, err
	}
	c.Printf("shrunk %s from %d steps to %d in %s; %s", sc.Name, len(sc.Steps), len(shrunk.Scenario.Steps), time.Since(began).Round(time.Second), shrunk.Rate())
	if !shrunk.Minimal {
		c.Printf("  the search was cut short; shrinking it again may take more away")
	}
	if shrunk.Doubt != "" {
		c.Printf("  mend it before you commit it, for verify would be inconclusive: %s", shrunk.Doubt)
	}
	return shrunk, a.saveFixture(c, shrunk.Scenario)
}
