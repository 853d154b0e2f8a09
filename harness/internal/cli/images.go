package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/aftershock/aftershock/harness/internal/image"
	"github.com/aftershock/aftershock/harness/internal/runner"
)

func (a *app) imagesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "images",
		Short:   "Build or pull the images now, and not in the first run",
		Example: "  AFTERSHOCK_IMAGES=build aftershock images",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			subjects, err := a.applyFlags()
			if err = errors.Join(err, image.CheckSettings()); err != nil {
				return err
			}
			if err := runner.PrepareAll(cmd.Context(), a.stderr, subjects); err != nil {
				return environmentError{err}
			}
			a.println("the images are ready")
			return nil
		},
	}
	a.addTargetFlags(cmd)
	return cmd
}
