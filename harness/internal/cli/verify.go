package cli

import (
	"github.com/spf13/cobra"

	"github.com/aftershock/aftershock/harness/internal/runner"
)

func (a *app) verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify [FIXTURE|DIR]...",
		Short: "Check that fixtures behave as they say",
		Long: `Run each fixture twice: with its defects it must violate what it lists, and
without them it must hold. With no argument, verify the built-in fixtures.`,
		Example:           "  aftershock verify fixtures\n  aftershock verify cache --cluster lite",
		ValidArgsFunction: a.completeFixtures(),
		RunE: func(cmd *cobra.Command, args []string) error {
			fixtures, err := a.load(args)
			if err != nil {
				return err
			}
			var jobs []runner.Job
			for _, f := range fixtures {
				jobs = append(jobs, runner.VerifyJobs(f)...)
			}
			return a.runJobs(cmd.Context(), jobs)
		},
	}
	a.addRunFlags(cmd)
	return cmd
}
