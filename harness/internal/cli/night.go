package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/console"
	"github.com/aftershock/aftershock/harness/internal/explore"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/rundir"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/triage"
)

// A night is one shard of a soak under way.
type night struct {
	*app
	lab     *explore.Lab
	console *console.Console
	ledger  *explore.Ledger
	search  triage.Search
	// shown marks the signatures that have been printed. The same bug again is only counted.
	shown map[string]bool
}

func (a *app) soak(ctx context.Context, subject *catalog.Subject, f soakFlags) error {
	previous, err := a.previousFindings()
	if err != nil {
		return err
	}
	name := fmt.Sprintf("soak-%s-%d-%dof%d", f.Suite, f.Seed, f.Shard, f.Shards)
	if a.flags.out, err = rundir.Create(a.flags.out, name, time.Now()); err != nil {
		return fmt.Errorf("--out: %w; give a directory that you can write to", err)
	}
	// The ledger comes first, so that a merge learns even of a shard that could not begin.
	ledger, err := explore.NewLedger(a.flags.out, f.Plan)
	if err != nil {
		return environmentError{err}
	}
	defer ledger.Close()
	return a.withLab(ctx, subject, func(lab *explore.Lab, c *console.Console) error {
		c.Printf("soaking %s with --seed %d", f.Suite, f.Seed)
		n := &night{app: a, lab: lab, console: c, ledger: ledger, search: triage.Search{Suite: f.Suite}, shown: map[string]bool{}}
		sure, err := n.lookBack(ctx, previous)
		if err == nil {
			err = n.run(ctx, f, sure)
		}
		if err = errors.Join(err, a.concludeSoak(c, []triage.Search{n.search}, err)); err != nil {
			return environmentError{err}
		}
		return nil
	})
}

// run makes the runs, and beside them a fixture for each finding that has no sure one.
func (n *night) run(ctx context.Context, f soakFlags, sure []string) error {
	queue, made := n.lab.NewQueue(f.shrink, sure...), make(chan error)
	go func() {
		fixtures, err := n.makeFixtures(ctx, queue, n.console)
		n.search.Fixtures = append(n.search.Fixtures, fixtures...)
		made <- err
	}()
	f.Done = func(sc *scenario.Scenario, r *judge.Result) error {
		n.search.Earlier.Narrow(r)
		queue.Add(sc, r)
		return n.addRun(r)
	}
	err := errors.Join(n.lab.Soak(ctx, f.Soak), context.Cause(ctx))
	if err == nil {
		err = n.ledger.End()
	}
	queue.Close()
	return errors.Join(err, <-made)
}

func (n *night) addRun(r *judge.Result) error {
	n.search.Results = append(n.search.Results, r)
	news := slices.ContainsFunc(r.NewSignatures(), func(signature string) bool { return !n.shown[signature] })
	for _, signature := range r.NewSignatures() {
		n.shown[signature] = true
	}
	if news || r.Code() == judge.ExitInconclusive {
		n.console.Result(r)
	} else {
		n.console.JSON(r)
	}
	return n.ledger.Add(r)
}

// lookBack runs the fixtures of the night before, and takes them over. It returns
// the signatures that still have a sure one, and so need no shrinking.
func (n *night) lookBack(ctx context.Context, previous []triage.Finding) (sure []string, err error) {
	if previous == nil {
		return nil, nil
	}
	n.search.Earlier = triage.Remember(previous, n.search.Suite, judge.Setup{KnownReasons: n.lab.Subject.Target.Known})
	for _, f := range previous {
		_, remembered := n.search.Earlier[f.Signature]
		if !remembered || f.Suite != n.search.Suite || f.Fixture.Path == "" {
			continue
		}
		loaded, err := n.catalog.Load(f.Fixture.Path)
		if err != nil {
			n.console.Printf("the fixture of %s was not run again: %v", f.Signature, err)
			continue
		}
		sc := loaded[0].Scenario
		shown, passed := n.lab.Replay(ctx, sc, f.Fixture)
		if f.Fixture.Runs > 0 && passed > 0 {
			n.search.Earlier[f.Signature], f.Fixture.Failed, f.Fixture.Runs = passed, 0, passed
		}
		if f.Fixture.Dir = ""; shown != nil {
			f.Fixture.Dir, err = shown.Dir, n.addRun(shown)
		}
		if shown != nil && f.Fixture.Sure() {
			sure = append(sure, f.Signature)
		}
		if err == nil {
			f.Fixture.Path, err = n.saveFixture(sc)
		}
		if err == nil {
			err = f.Fixture.List()
		}
		if err != nil {
			return nil, err
		}
		n.search.Fixtures = append(n.search.Fixtures, f.Fixture)
	}
	return sure, n.ledger.AddEarlier(n.search.Earlier)
}
