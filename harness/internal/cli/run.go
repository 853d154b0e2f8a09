package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/runner"
)

// maxRepeat is far more than a night can run.
const maxRepeat = 100_000

func (a *app) runCommand() *cobra.Command {
	var repeat int
	cmd := &cobra.Command{
		Use:   "run FIXTURE...",
		Short: "Run fixtures and judge them",
		Long:  "Run fixtures and judge them. Only the defects that --defect names are on.\nA fixture is a file, a directory of them, or the name of a built-in one.",
		Example: `  aftershock run watch-event-lost-in-relist --defect swallow-write-conflict
  aftershock run my-incident.yaml --target my-cache.yaml --repeat 10`,
		Args:              needs("a fixture"),
		ValidArgsFunction: a.completeFixtures(),
		RunE: func(cmd *cobra.Command, args []string) error {
			if repeat < 1 || repeat > maxRepeat {
				return fmt.Errorf("--repeat %d: give a number from 1 to %d", repeat, maxRepeat)
			}
			fixtures, err := a.load(args)
			if err != nil {
				return err
			}
			var jobs []runner.Job
			var subjects []*catalog.Subject
			for _, f := range fixtures {
				subjects = append(subjects, f.Subject)
				jobs = append(jobs, slices.Repeat([]runner.Job{{Fixture: f, Defects: a.defectsFor(f.Subject)}}, repeat)...)
			}
			if err := a.checkDefects(subjects...); err != nil {
				return err
			}
			if a.flags.keep && len(jobs) > 1 {
				return errors.New("--keep leaves one world up; give one fixture, and no --repeat")
			}
			return a.runJobs(cmd.Context(), jobs)
		},
	}
	a.addRunFlags(cmd)
	a.addDefectFlag(cmd)
	cmd.Flags().IntVar(&repeat, "repeat", 1, "run each fixture `N` times")
	cmd.Flags().BoolVar(&a.flags.keep, "keep", false, "leave the world up after the audit, and say how to reach and remove it")
	return cmd
}
