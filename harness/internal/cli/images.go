package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/image"
	"github.com/aftershock/aftershock/harness/internal/runner"
)

func (a *app) imagesCommand() *cobra.Command {
	var suite, cluster string
	cmd := &cobra.Command{
		Use:   "images",
		Short: "Build or pull the images now, and not in the first run",
		Example: `  aftershock images --suite cache --cluster lite
  AFTERSHOCK_IMAGES=build aftershock images`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.flags.cluster = cluster
			subjects, err := a.applyFlags()
			if err == nil && suite != "" {
				subjects = make([]*catalog.Subject, 1)
				if subjects[0], err = a.catalog.Subject(suite); err == nil {
					err = a.checkImagesUsed(subjects...)
				}
			}
			if err = errors.Join(err, image.CheckSettings()); err != nil {
				return err
			}
			if err := runner.PrepareAll(cmd.Context(), a.stderr, subjects, cluster); err != nil {
				return environmentError{err}
			}
			a.println("the images are ready")
			return nil
		},
	}
	a.addTargetFlags(cmd)
	cmd.Flags().StringVar(&suite, "suite", "", "only for the suite `NAME` (default: that of --target, or all)")
	cmd.Flags().StringVar(&cluster, "cluster", "", "only for this `KIND` of cluster: kind or lite (default: both)")
	complete(cmd, "suite", cobra.ShellCompDirectiveNoFileComp, a.catalog.Names())
	complete(cmd, "cluster", cobra.ShellCompDirectiveNoFileComp, clusters)
	return cmd
}
