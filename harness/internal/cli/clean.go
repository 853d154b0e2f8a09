package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/aftershock/aftershock/harness/internal/engine"
)

func (a *app) cleanCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "clean",
		Short:   "Remove the worlds that were kept or left behind",
		Long:    "Remove the containers, networks and volumes of commands that have ended.\nThose of a live command, and all that Aftershock did not create, are spared.",
		Example: "  aftershock clean",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			e, err := engine.Connect(cmd.Context())
			if err != nil {
				return environmentError{err}
			}
			removed, err := e.Clean(cmd.Context())
			for _, r := range removed {
				a.println("removed %s %s", r.Kind, r.Name)
			}
			if err := errors.Join(err, e.Close(cmd.Context())); err != nil {
				return environmentError{err}
			}
			if len(removed) == 0 {
				a.println("nothing to remove")
			}
			return nil
		},
	}
}
