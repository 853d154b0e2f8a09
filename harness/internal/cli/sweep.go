package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/console"
	"github.com/aftershock/aftershock/harness/internal/explore"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/suggest"
	"github.com/aftershock/aftershock/harness/internal/target"
	"github.com/aftershock/aftershock/harness/internal/triage"
)

func (a *app) sweepCommand() *cobra.Command {
	var node, shard string
	var names []string
	var shrink time.Duration
	cmd := &cobra.Command{
		Use:   "sweep FIXTURE [--node NAME]",
		Short: "Try each fault at each operation of a workload",
		Long: `Run a fixture once and record a node's requests, watch events and disk operations.
Then run it again for each, with each fault that fits there.`,
		Example: `  aftershock sweep examples/workloads/cache.yaml --node cache --defect no-fsync --cluster lite
  aftershock sweep my-workload.yaml --target my-operator.yaml --cluster lite`,
		Args:              cobra.MatchAll(needs("a fixture"), cobra.MaximumNArgs(1)),
		ValidArgsFunction: a.completeFixtures(),
		RunE: func(cmd *cobra.Command, args []string) error {
			f, err := a.loadOne(args[0])
			if err != nil {
				return err
			}
			if roles := f.Subject.Suite.Roles; node == "" && len(roles) == 1 {
				node = roles[0].Name
			}
			s := sweepScope{shrink: shrink}
			var shardErr error
			s.shard, s.shards, shardErr = parseShard(shard)
			s.Scope, err = scopeOf(f.Subject, node)
			s.Faults, err = names, errors.Join(err, checkFaults(f.Subject, names, f.Subject.Suite.Points != nil))
			if err = errors.Join(err, shardErr, checkShrink(shrink), a.checkIndex(), a.checkLab(f.Subject)); err != nil {
				return err
			}
			return a.withLab(cmd.Context(), f.Subject, func(lab *explore.Lab, c *console.Console) error {
				return a.sweep(cmd.Context(), lab, c, f.Scenario, s)
			})
		},
	}
	a.addRunFlags(cmd)
	a.addDefectFlag(cmd)
	addFaultsFlag(cmd, &names)
	cmd.Flags().StringVar(&node, "node", "", "the `NAME` of the node, or of a role for the first node's disk and all nodes' requests (default: the suite's only role)")
	cmd.Flags().StringVar(&shard, "shard", "1/1", "try the Ith of N shares of the points, as `I/N`")
	cmd.Flags().DurationVar(&shrink, "shrink", time.Minute, "the `TIME` for shrinking each finding; 0 for none")
	return cmd
}

// A sweepScope is what to sweep, and the share of its points.
type sweepScope struct {
	explore.Scope
	shard, shards int
	shrink        time.Duration
}

func scopeOf(s *catalog.Subject, name string) (explore.Scope, error) {
	named := map[string]explore.Scope{}
	for _, r := range s.Suite.Roles {
		nodes := target.NodeNames(r, s.Target.Roles[r.Name].Replicas)
		for _, node := range nodes {
			named[node] = explore.Scope{Name: node, Role: r.Name, Nodes: []string{node}}
		}
		named[r.Name] = explore.Scope{Name: r.Name, Role: r.Name, Nodes: nodes}
	}
	names := slices.Sorted(maps.Keys(named))
	switch scope, ok := named[name]; {
	case ok:
		return scope, nil
	case name == "":
		return scope, fmt.Errorf("sweep needs --node; use one of: %s", strings.Join(names, ", "))
	default:
		return scope, fmt.Errorf("--node: %w", suggest.Unknown("node", name, names))
	}
}

func (a *app) sweep(ctx context.Context, lab *explore.Lab, c *console.Console, sc *scenario.Scenario, s sweepScope) error {
	// The recording and its baselines run one at a time, which leaves cores idle.
	defer lab.WarmUp(ctx)()
	first, all, err := lab.Record(ctx, sc, s.Scope)
	if err != nil {
		return environmentError{err}
	}
	c.Result(first)
	search := triage.Search{Suite: first.Suite, Results: []*judge.Result{first}}
	if first.Verdict == judge.Skipped || first.Code() != judge.ExitHeld {
		c.Printf("nothing was swept: the fixture must hold as it is")
		return a.conclude(c, search.Results)
	}
	if len(all) == 0 {
		return environmentError{fmt.Errorf(
			"%s did nothing that those faults can aim at; give it work in the fixture, or a disk in the target", s.Name)}
	}

	points := explore.Share(all, s.shard, s.shards)
	c.Printf("sweeping %d points of %s", len(points), s.Name)
	began, failed, missed := time.Now(), 0, 0
	queue := lab.NewQueue(s.shrink)
	lab.Sweep(ctx, sc, points, func(o explore.Outcome) {
		search.Results = append(search.Results, o.Result)
		queue.Add(o.Scenario, o.Result)
		switch {
		case len(o.Result.New()) > 0:
			failed++
			c.JSON(o.Result)
			c.Printf("VIOLATED  %s: %s", strings.Join(o.Result.NewSignatures(), ", "), o.Words)
		case o.Result.Cause != "":
			c.Result(o.Result)
		default:
			c.JSON(o.Result)
			if !o.Reached {
				missed++
			}
		}
	})
	tried := len(search.Results) - 1
	total := fmt.Sprintf("%d of %d points tried, %.1fs each: %d failed, %d inconclusive, %d not reached again",
		tried, len(points), time.Since(began).Seconds()/float64(max(tried, 1)), failed, judge.Doubtful(search.Results), missed)
	queue.Close()
	search.Fixtures, err = a.makeFixtures(ctx, queue, c)
	if missed > 0 && missed == len(points) {
		err = errors.Join(err, errors.New("no point was reached again, so the sweep showed nothing"))
	}

	out := outcome{results: search.Results, listed: kept(search.Results), findings: search.Findings()}
	out.summary = slices.Concat([]string{total}, triage.Describe(out.findings), triage.Acceptance(out.findings))
	for _, line := range out.summary {
		c.Printf("%s", line)
	}
	a.code = judge.ExitCode(search.Results)
	if err := errors.Join(err, a.publish(c, out), context.Cause(ctx)); err != nil {
		return environmentError{err}
	}
	return nil
}
