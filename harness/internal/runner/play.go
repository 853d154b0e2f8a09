package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/world"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/harness/suite"
)

// runLane holds the phases, the steps and the problems of the run itself.
const runLane = "run"

// hangLimit bounds a phase or a step. Every wait within them has a shorter
// deadline of its own; this one is for what should never happen.
const hangLimit = 5 * time.Minute

// auditLimit is longer, for an audit makes several waits.
const auditLimit = 6 * hangLimit

// A play is one scenario on its way through one world.
type play struct {
	job    Job
	world  *world.World
	driver suite.Driver
	fail   func(error)
	status func(string)
}

// all records any failure in the history, and leaves the world stopped.
func (p *play) all(ctx context.Context) {
	defer p.status("")
	err := p.phase(ctx, history.Setup, p.setUp)
	if limit := p.job.Limit; limit > 0 {
		defer time.AfterFunc(limit, func() { p.fail(fmt.Errorf("it took over %s", limit)) }).Stop()
	}
	if err == nil {
		err = p.steps(ctx)
	}
	if err == nil {
		err = p.phase(ctx, history.Healing, p.heal)
	}
	if err == nil {
		err = p.phase(ctx, history.Audit, p.audit)
	}
	// When the run was ended from outside, a step's error is only the echo of that.
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		p.fail(err)
	}
	stopErr := p.bounded("stopping the observers", hangLimit, func() error { return p.world.Stop(ctx) })
	if err = cmp.Or(context.Cause(ctx), stopErr); err != nil {
		p.world.Record(runLane, history.Problem{Cause: err.Error()})
	}
}

func (p *play) phase(ctx context.Context, phase history.Phase, work func(context.Context) error) error {
	p.world.Record(runLane, phase)
	p.status(fmt.Sprintf("%s: %s", p.job.Scenario.Name, phase))
	limit := hangLimit
	if phase == history.Audit {
		limit = auditLimit
	}
	return p.bounded(string(phase), limit, func() error { return work(ctx) })
}

func (p *play) bounded(what string, limit time.Duration, work func() error) error {
	timer := time.AfterFunc(limit, func() { p.fail(fmt.Errorf("%s did not end within %s", what, limit)) })
	defer timer.Stop()
	if err := world.Guard(work); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

func (p *play) setUp(ctx context.Context) (err error) {
	if err := p.world.Build(ctx); err != nil {
		return err
	}
	if p.driver, err = p.job.Subject.Suite.Open(ctx, p.world); err != nil {
		return err
	}
	if err := p.world.Start(ctx, p.driver); err != nil {
		return err
	}
	if err := p.driver.Begin(ctx); err != nil {
		return err
	}
	return p.world.Trace(ctx, true)
}

func (p *play) steps(ctx context.Context) error {
	p.world.Record(runLane, history.Scenario)
	p.world.Hurry(p.job.Patience)
	defer p.world.Hurry(0)
	lines := p.job.Scenario.Steps
	for i, line := range lines {
		if err := p.world.Do(ctx, step.Sleep{For: p.job.Gaps[i]}); err != nil {
			return err
		}
		verb := line.Step.Verb()
		p.world.Record(runLane, history.Step{Number: i + 1, Verb: verb, Args: scenario.Args(line.Step), Note: line.Note})
		p.status(fmt.Sprintf("%s: %d/%d %s", p.job.Scenario.Name, i+1, len(lines), verb))
		err := p.bounded(fmt.Sprintf("step %d, %s", i+1, verb), hangLimit+ownWait(line.Step), func() error { return p.do(ctx, scenario.Resolve(line.Step)) })
		if err == nil {
			continue
		}
		if !errors.Is(err, suite.ErrUnmet) || ctx.Err() != nil || p.job.Vital != nil && p.job.Vital(line) {
			return err
		}
		// The steps go on, so that a generated scenario runs the same way as a fixture.
		p.world.Record(runLane, history.Problem{Cause: err.Error(), Unmet: true})
	}
	return nil
}

func ownWait(s scenario.Step) time.Duration {
	switch s := s.(type) {
	case step.Sleep:
		return s.For
	case step.AwaitHit:
		return s.Within
	}
	return 0
}

func (p *play) do(ctx context.Context, s scenario.Step) error {
	for _, kind := range p.job.Subject.Suite.Steps {
		if kind.Zero.Verb() == s.Verb() {
			return kind.Do(p.driver, ctx, s)
		}
	}
	if _, waits := s.(step.AwaitHit); waits {
		if waiter, ok := p.driver.(suite.Waiter); ok {
			return p.doBeside(ctx, s, waiter)
		}
	}
	return p.world.Do(ctx, s)
}

func (p *play) doBeside(ctx context.Context, s scenario.Step, waiter suite.Waiter) error {
	meanwhile, end := context.WithCancel(ctx)
	defer end()
	done := make(chan error, 1)
	go func() {
		defer end()
		done <- p.world.Do(ctx, s)
	}()
	waiter.Meanwhile(meanwhile)
	return <-done
}

func (p *play) heal(ctx context.Context) error {
	if err := p.world.Heal(ctx); err != nil {
		return err
	}
	if err := p.world.Trace(ctx, false); err != nil {
		return err
	}
	return p.world.AwaitRecovery(ctx)
}

// audit looks even if a node did not come back, for that may not be the only bug.
func (p *play) audit(ctx context.Context) error {
	auditErr := p.driver.Audit(ctx)
	recovered, err := p.world.ConfirmRecovery(ctx, p.job.Subject.Foreign())
	if auditErr != nil && err == nil && !recovered {
		// That it could not look at such a node is no trouble of the harness's.
		p.world.Record(runLane, history.Problem{Cause: "audit: " + auditErr.Error(), Unmet: true})
		return nil
	}
	return cmp.Or(auditErr, err)
}
