package cli

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/aftershock/aftershock/harness/internal/console"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/rundir"
)

func (a *app) reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report RUN_DIR...",
		Short: "Judge and draw saved runs again, with no Docker",
		Long: `Judge saved runs with today's invariants, and write their verdicts and pages again.
A directory that holds runs stands for all of them.`,
		Example: "  aftershock report runs --junit junit.xml",
		Args:    needs("a run directory"),
		RunE: func(_ *cobra.Command, args []string) error {
			dirs, err := rundir.Find(args...)
			if err != nil {
				return err
			}
			if err := a.checkOutputs(); err != nil {
				return err
			}
			c := console.New(a.stdout, a.stderr, a.flags.json)
			var results []*judge.Result
			// One damaged run must not cost the report of the others.
			var errs []error
			for _, dir := range dirs {
				result, err := a.judgeAgain(dir)
				if err != nil {
					errs = append(errs, err)
					continue
				}
				c.Result(result)
				results = append(results, result)
			}
			return errors.Join(append(errs, a.conclude(c, results))...)
		},
	}
	a.addOutputFlags(cmd)
	return cmd
}

func (a *app) judgeAgain(dir string) (*judge.Result, error) {
	result, err := rundir.ReadResult(dir)
	if err != nil {
		return nil, err
	}
	subject, err := a.catalog.Subject(result.Suite)
	if err != nil {
		return nil, fmt.Errorf("%s:1:1: %w", filepath.Join(dir, rundir.VerdictFile), err)
	}
	h, err := rundir.ReadHistory(dir)
	if err != nil {
		return nil, err
	}
	judge.Judge(result, h, subject.Suite.Invariants)
	if result.Seconds == 0 && len(h.Events) > 0 {
		result.Seconds = h.Events[len(h.Events)-1].At.Seconds()
	}
	if err := rundir.Save(result, h); err != nil {
		return nil, environmentError{err}
	}
	return result, nil
}
