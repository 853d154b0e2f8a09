package cli

import (
	"github.com/spf13/cobra"

	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/suggest"
	"github.com/aftershock/aftershock/harness/internal/target"
)

func (a *app) schemaCommand() *cobra.Command {
	formats := []string{"fixture", "target"}
	return &cobra.Command{
		Use:       "schema fixture|target",
		Short:     "Print a JSON Schema, by which an editor completes and checks a file",
		Example:   "  aftershock schema fixture > fixture.schema.json",
		Args:      cobra.MatchAll(needs("a format"), cobra.MaximumNArgs(1)),
		ValidArgs: formats,
		RunE: func(_ *cobra.Command, args []string) error {
			switch args[0] {
			case "fixture":
				return a.write(scenario.Schema(a.catalog.Vocabularies()))
			case "target":
				return a.write(target.Schema())
			default:
				return suggest.Unknown("format", args[0], formats)
			}
		},
	}
}

func (a *app) write(text []byte) error {
	if _, err := a.stdout.Write(text); err != nil {
		return environmentError{err}
	}
	return nil
}
