package cli

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/aftershock/aftershock/harness/internal/doctor"
	"github.com/aftershock/aftershock/harness/internal/judge"
)

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Check that this machine can run worlds, and say how to mend it",
		Long:    "Check the engine, its privileges, cgroups, FUSE, inotify limits, free disk and the images.\nThe exit code is 3 if a check failed.",
		Example: "  aftershock doctor",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var roleImages []string
			for _, subject := range a.catalog.Subjects {
				for _, role := range subject.Reference.Roles {
					roleImages = append(roleImages, role.Image)
				}
			}
			checks := doctor.Run(cmd.Context(), roleImages...)
			if !doctor.Healthy(checks) {
				a.code = judge.ExitInconclusive
			}
			for _, c := range checks {
				if a.flags.json {
					if err := json.NewEncoder(a.stdout).Encode(c); err != nil {
						return environmentError{err}
					}
					continue
				}
				a.println("%-8s %-12s %s", c.Status, c.Name, c.Detail)
				if c.Remedy != "" {
					a.println("%-21s %s", "", c.Remedy)
				}
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&a.flags.json, "json", false, "print one JSON object per check")
	return cmd
}
