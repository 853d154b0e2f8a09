package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/explore"
	"github.com/aftershock/aftershock/harness/internal/faults"
	"github.com/aftershock/aftershock/harness/internal/plain"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/secret"
	"github.com/aftershock/aftershock/harness/internal/target"
	"github.com/aftershock/aftershock/harness/internal/triage"
)

const defaultRuns = 100

type soakFlags struct {
	explore.Soak
	shard, workload string
	faults          []string
	dryRun          bool
	shrink          time.Duration
}

func (a *app) soakCommand() *cobra.Command {
	var f soakFlags
	cmd := &cobra.Command{
		Use:   "soak --suite NAME",
		Short: "Run random scenarios, and shrink those that fail into fixtures",
		Example: `  aftershock soak --suite cache --cluster lite --duration 30m
  aftershock soak --suite consumers --seed 7 --runs 300 --shard 2/3
  aftershock soak --target my-operator.yaml --workload my-workload.yaml --cluster lite`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("seed") {
				f.Seed = rand.Uint64N(1e9)
			}
			if cmd.Flags().Changed("duration") {
				f.Runs = 0
			}
			subject, err := a.checkSoak(&f)
			if err != nil {
				return err
			}
			if err := f.CheckGenerator(subject); err != nil {
				return err
			}
			if f.dryRun {
				return a.printScenarios(cmd.Context(), subject, f.Plan)
			}
			return a.soak(cmd.Context(), subject, f)
		},
	}
	a.addRunFlags(cmd)
	a.addDefectFlag(cmd)
	a.addToleranceFlag(cmd)
	a.addPreviousFlag(cmd)
	addFaultsFlag(cmd, &f.faults)
	flags := cmd.Flags()
	flags.StringVar(&f.Suite, "suite", "", "the suite's `NAME` (default: that of --target)")
	flags.StringVar(&f.workload, "workload", "", "mix faults into the steps of this `FIXTURE`, in place of the suite's own work")
	flags.Uint64Var(&f.Seed, "seed", 0, "the number `N` that fixes the scenarios (default: drawn and printed)")
	flags.IntVar(&f.Runs, "runs", defaultRuns, "make `N` runs, over all shards")
	flags.DurationVar(&f.Duration, "duration", 0, "begin runs for this `TIME`, such as 2h")
	flags.StringVar(&f.shard, "shard", "1/1", "take the Ith of every N runs, as `I/N`")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the scenarios, and run nothing")
	flags.BoolVar(&f.RestoreEtcd, "restore-etcd", false, "end each scenario by taking etcd back to a snapshot")
	flags.BoolVar(&f.FailFast, "fail-fast", false, "begin no run after the first violation")
	flags.DurationVar(&f.shrink, "shrink", defaultBudget, "the `TIME` for shrinking each finding; 0 for none")
	cmd.MarkFlagsMutuallyExclusive("runs", "duration")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "duration")
	complete(cmd, "suite", cobra.ShellCompDirectiveNoFileComp, a.catalog.Names())
	return cmd
}

func (a *app) checkSoak(f *soakFlags) (_ *catalog.Subject, err error) {
	if f.Shard, f.Shards, err = parseShard(f.shard); err != nil {
		return nil, err
	}
	if f.Runs <= 0 && f.Duration <= 0 {
		return nil, errors.New("there is nothing to run; give --runs or --duration a value above 0")
	}
	if err := errors.Join(checkShrink(f.shrink), a.checkTolerance()); err != nil {
		return nil, err
	}
	subjects, err := a.applyFlags()
	if err != nil {
		return nil, err
	}
	if f.workload != "" {
		if f.Workload, err = a.loadWorkload(f.workload); err != nil {
			return nil, err
		}
	}
	if f.Suite == "" && len(subjects) == 1 {
		f.Suite = subjects[0].Suite.Name
	} else if f.Suite == "" && f.Workload != nil {
		f.Suite = f.Workload.Suite
	} else if f.Suite == "" {
		return nil, fmt.Errorf("soak needs --suite, one of %v", a.catalog.Names())
	}
	subject, err := a.catalog.Subject(f.Suite)
	switch {
	case err != nil:
		return nil, fmt.Errorf("--suite: %w", err)
	case !slices.Contains(subjects, subject):
		return nil, fmt.Errorf("%s is a target of the suite %s; leave --suite out", a.flags.target, subjects[0].Suite.Name)
	case f.RestoreEtcd && !target.NeedsCluster(subject.Suite):
		return nil, fmt.Errorf("the suite %s has no cluster; leave --restore-etcd out", f.Suite)
	case f.Workload != nil && f.Workload.Suite != f.Suite:
		return nil, fmt.Errorf("--workload: %s is a fixture of the suite %s; give one of %s", f.workload, f.Workload.Suite, f.Suite)
	case f.Workload == nil && subject.Suite.Baseline != nil && a.flags.target != "",
		f.Workload == nil && subject.Suite.Workload == nil && subject.Suite.Generate == nil:
		return nil, fmt.Errorf("the suite %s does not know what to ask of your target; give a fixture with --workload", f.Suite)
	}
	own := f.Workload == nil && subject.Suite.Workload == nil || f.Workload != nil && subject.Suite.Mix != nil
	f.Faults = strings.Join(f.faults, ",")
	return subject, errors.Join(checkFaults(subject, f.faults, own), a.checkImagesUsed(subject), a.checkLab(subject))
}

func addFaultsFlag(cmd *cobra.Command, names *[]string) {
	cmd.Flags().StringSliceVar(names, "faults", nil,
		"use only the kinds of fault with these `NAMES`, which list shows; \"default\" stands for the usual ones")
	complete(cmd, "faults", cobra.ShellCompDirectiveNoFileComp, faults.Names())
}

// checkFaults checks --faults, given whether the suite places faults by itself.
func checkFaults(s *catalog.Subject, names []string, own bool) error {
	switch {
	case len(names) == 0:
		return nil
	case own:
		return fmt.Errorf("--faults: the suite %s places its own faults; leave the flag out", s.Suite.Name)
	}
	if err := explore.CheckFaults(s, names); err != nil {
		return fmt.Errorf("--faults: %w", err)
	}
	return nil
}

func (a *app) loadWorkload(arg string) (*scenario.Scenario, error) {
	fixtures, err := a.catalog.Load(arg)
	if err != nil {
		return nil, err
	}
	if len(fixtures) != 1 {
		return nil, fmt.Errorf("--workload: %s holds %d fixtures; name one", arg, len(fixtures))
	}
	f := fixtures[0]
	if lack := f.Subject.Lacks(f.Scenario, nil); lack != "" {
		return nil, fmt.Errorf("--workload: %s; change the fixture or the target", lack)
	}
	return f.Scenario, nil
}

func (a *app) printScenarios(ctx context.Context, s *catalog.Subject, plan explore.Plan) error {
	leftOut := map[string]int{}
	for sc, dropped := range plan.Scenarios(s) {
		for why, n := range dropped {
			leftOut[why] += n
		}
		if ctx.Err() != nil {
			return environmentError{context.Cause(ctx)}
		}
		sc = secret.Of(sc, s.Target).Scenario(sc)
		text := append([]byte("---\n"), scenario.Format(sc)...)
		if a.flags.json {
			text = append(bytes.TrimSpace(scenario.JSON(sc)), '\n')
		}
		if err := a.write(text); err != nil {
			return err
		}
	}
	for _, line := range triage.DescribeLeftOut(leftOut) {
		_, _ = fmt.Fprintln(a.stderr, plain.Line(line))
	}
	return nil
}
