package cli

import "github.com/spf13/cobra"

func (a *app) validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "validate FIXTURE...",
		Short:             "Check fixtures and a target file, with no Docker",
		Example:           "  aftershock validate my-incident.yaml\n  aftershock validate --target my-cache.yaml",
		ValidArgsFunction: a.completeFixtures(),
		RunE: func(cmd *cobra.Command, args []string) error {
			if a.flags.target == "" {
				if err := needs("a fixture or --target")(cmd, args); err != nil {
					return err
				}
			}
			fixtures, err := a.load(args)
			if err != nil {
				return err
			}
			if a.flags.target != "" {
				a.println("ok  %s", a.flags.target)
			}
			for _, f := range fixtures {
				sc := f.Scenario
				if lack := f.Subject.Lacks(sc, nil); lack != "" {
					a.println("ok  %s/%s  (would be skipped: %s)", sc.Suite, sc.Name, lack)
				} else {
					a.println("ok  %s/%s  (%d steps)", sc.Suite, sc.Name, len(sc.Steps))
				}
			}
			return nil
		},
	}
	a.addTargetFlags(cmd)
	return cmd
}
