package cli

import (
	"github.com/aftershock/aftershock/harness/internal/console"
	"github.com/aftershock/aftershock/harness/internal/judge"
)

func (a *app) checkOutputs() error { return nil }

// conclude sums up a set of runs and sets the exit code.
func (a *app) conclude(c *console.Console, results []*judge.Result) error {
	a.code = judge.ExitCode(results)
	if len(results) > 1 {
		c.Printf("%s", console.Total(results))
	}
	return nil
}
