package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/outfile"
	"github.com/aftershock/aftershock/harness/internal/rundir"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/secret"
	"github.com/aftershock/aftershock/harness/internal/target"
	"github.com/aftershock/aftershock/harness/internal/world"
)

// Run makes one run. Whatever goes wrong is in the result.
func (r *Runner) Run(ctx context.Context, job Job) *judge.Result {
	if job.Generated {
		job = r.refusals.leaveOut(job)
	}
	// On kind a program also waits for the kubelet, whose time cannot be skipped.
	job.skipsWaits = job.Subject.Suite.SkipsWaits && !r.onKind(job) && !r.refusals.any(job)
	result := r.newResult(job)
	if lack := job.Subject.Lacks(job.Scenario, job.Defects); lack != "" {
		result.Verdict, result.Cause = judge.Skipped, lack
		return result
	}
	refusal := r.clusterRefusal(job)
	if refusal == nil {
		if err := r.run(ctx, job, result); err != nil && !errors.As(err, &refusal) {
			result.Cause = err.Error()
			result.Settle()
		}
	}
	if refusal == nil {
		return result
	}
	// A program that does not follow its clock is not judged by it, but by real waits if they will do.
	_ = os.RemoveAll(result.Dir)
	if r.refusals.add(job, refusal); job.skipsWaits || job.Generated && uses(job.Scenario, refusal.Verb) {
		return r.Run(ctx, job)
	}
	result = r.newResult(job)
	result.Verdict, result.Cause = judge.Skipped, refusal.Error()
	return result
}

// newResult is the result of a run that has not ended, which is what one that is killed leaves behind.
func (r *Runner) newResult(job Job) *judge.Result {
	sc, t := job.Scenario, job.Subject.Target
	result := &judge.Result{
		Version: judge.ResultVersion, Fixture: sc.Name, Suite: sc.Suite, Steps: len(sc.Steps),
		Verdict: judge.Inconclusive, Cause: "the run did not end", Violated: []string{}, Known: []string{},
		Setup: judge.Setup{
			Target: t.Name, Images: job.Subject.Images, KnownReasons: t.Known, Settings: t.Settings, Rules: t.Invariants,
			Defects: job.Defects, Expect: job.Expect, Generated: job.Generated, LeftOut: job.LeftOut,
			Unchecked: t.Unchecked,
		},
	}
	if target.NeedsCluster(job.Subject.Suite) {
		result.Cluster = r.options.Cluster
	}
	result.Options = secret.Of(sc, t).Scenario(sc).Options
	if sc.Reproduces != nil {
		result.Named = sc.Reproduces.Violates
	}
	return result
}

// run returns an error only if the run could not be saved, or a *world.ClockRefusal.
func (r *Runner) run(ctx context.Context, job Job, result *judge.Result) error {
	spec := world.Spec{
		Suite: job.Subject.Suite, Target: job.Subject.Target, Scenario: job.Scenario,
		Defects: job.Defects, Trace: job.Trace, SkipsWaits: job.skipsWaits, Kept: r.options.Keep && !job.baseline,
	}
	// The baselines come first: they need the cluster and the turn that this run will hold.
	baselines, notReady := r.baselines.of(ctx, job, r.Run)
	if notReady = cmp.Or(spec.Target.Private.Unset(), notReady); notReady == nil {
		var vacate func()
		vacate, notReady = r.reserve(ctx, job, &spec)
		defer vacate()
	}

	secrets := secret.Of(job.Scenario, spec.Target)
	if err := r.makeDir(job, result, secrets.Mode(job.Scenario)); err != nil {
		return fmt.Errorf("saving the run: %w", err)
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	recorder, err := rundir.NewRecorder(result.Dir, fail)
	if err != nil {
		return fmt.Errorf("saving the run: %w", err)
	}
	recorder.Hide(secrets)
	spec.Recorder, spec.Fail = recorder, fail
	for _, record := range baselines {
		recorder.Record(runLane, record)
	}
	if notReady != nil {
		recorder.Record(runLane, history.Problem{Cause: cmp.Or(context.Cause(ctx), notReady).Error()})
	} else {
		w := world.New(ctx, spec)
		(&play{job: job, world: w, fail: fail, status: func(text string) { r.options.Status(result.Dir, text) }}).all(ctx)
		defer r.dismiss(ctx, w, spec, result)
	}
	recorder.Record(runLane, history.End{})
	result.Seconds = math.Round(recorder.Now().Seconds()*1000) / 1000
	closeErr := recorder.Close()

	if refusal, ok := errors.AsType[*world.ClockRefusal](cmp.Or(context.Cause(ctx), notReady)); ok {
		return refusal
	}

	h := recorder.History()
	rundir.Judge(result, h, job.Subject.Suite.Invariants, secrets)
	switch {
	case job.baseline:
		result.History = h
	case job.Trace != "":
		// A sweep's points name what they find here, and go into fixtures.
		result.History = secret.Variables(job.Scenario, spec.Target).History(h)
	}
	if err := cmp.Or(closeErr, rundir.Save(result, secrets.History(h))); err != nil {
		return fmt.Errorf("saving the run: %w", err)
	}
	return nil
}

// reserve waits for the images, a cluster and a turn, and fills them in. Call vacate whatever the error.
func (r *Runner) reserve(ctx context.Context, job Job, spec *world.Spec) (vacate func(), err error) {
	vacate = func() {}
	if spec.Images, err = r.prepare(ctx, job.Subject); err != nil {
		return vacate, err
	}
	spec.Engine, spec.Testbeds = r.engine, &r.testbeds
	if target.NeedsCluster(spec.Suite) {
		lease, err := r.pool.Acquire(ctx, objects(spec.Target))
		if err != nil {
			return vacate, fmt.Errorf("the %s cluster: %w", r.options.Cluster, err)
		}
		spec.Cluster = lease
		if !spec.Kept {
			vacate = lease.Release
		}
	}
	select {
	case r.slots <- struct{}{}:
	case <-ctx.Done():
		return vacate, context.Cause(ctx)
	}
	giveBack := vacate
	return func() {
		<-r.slots
		giveBack()
	}, nil
}

func (r *Runner) makeDir(job Job, result *judge.Result, scenarioMode fs.FileMode) (err error) {
	if result.Dir, err = rundir.Create(r.options.Out, job.Scenario.Name, time.Now()); err != nil {
		return err
	}
	saved := filepath.Join(result.Dir, rundir.ScenarioFile)
	if r.options.Again != nil {
		result.Again = r.options.Again(cmp.Or(job.Path, saved), job.Defects)
	}
	err = outfile.Create(saved, scenario.Format(job.Scenario), scenarioMode)
	return errors.Join(err, rundir.WriteResult(result.Dir, result))
}
