package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/aftershock/aftershock/harness/internal/console"
	"github.com/aftershock/aftershock/harness/internal/image"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/runner"
)

// withRunner gives work a runner and a console, and then removes all that was started.
func (a *app) withRunner(ctx context.Context, work func(*runner.Runner, *console.Console) error) error {
	if err := errors.Join(image.CheckSettings(), a.prepareOutputs()); err != nil {
		return err
	}
	// A reader that has gone, as tee does at Ctrl-C, must not end us before the clean-up.
	pipe := make(chan os.Signal, 1)
	signal.Notify(pipe, syscall.SIGPIPE)
	defer signal.Stop(pipe)
	c := console.New(a.stdout, a.stderr, a.flags.json)
	r := runner.New(runner.Options{
		Out: a.flags.out, Cluster: a.flags.cluster, Parallel: a.flags.parallel, Keep: a.flags.keep,
		Progress: c, Status: c.Status, Again: a.again,
	})
	err := work(r, c)
	if closeErr := r.Close(ctx); closeErr != nil {
		return errors.Join(err, environmentError{closeErr})
	}
	return err
}

func (a *app) runJobs(ctx context.Context, jobs []runner.Job) error {
	if len(jobs) == 0 {
		return errors.New("there are no built-in fixtures to run; name a file or a directory")
	}
	if len(jobs) > 1 {
		if err := a.checkIndex(); err != nil {
			return err
		}
	}
	return a.withRunner(ctx, func(r *runner.Runner, c *console.Console) error {
		var results []*judge.Result
		r.RunAll(ctx, jobs, func(result *judge.Result) {
			results = append(results, result)
			c.Result(result)
			c.Status("", fmt.Sprintf("%d/%d", len(results), len(jobs)))
		})
		c.Status("", "")
		err := a.conclude(c, results)
		if missing := len(jobs) - len(results); missing > 0 {
			return errors.Join(err, environmentError{fmt.Errorf("%d of %d runs were not made", missing, len(jobs))})
		}
		return err
	})
}
