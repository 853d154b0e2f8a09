package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/aftershock/aftershock/harness/internal/outfile"
	"github.com/aftershock/aftershock/harness/internal/target"
)

func (a *app) initCommand() *cobra.Command {
	var name, from, deployment string
	cmd := &cobra.Command{
		Use:   "init --suite NAME [--from MANIFEST] [FILE]",
		Short: "Write a commented target file, to put your own image in a suite",
		Long: `Write a commented target file. It starts as the suite's reference, so it runs as it
is and can be changed one key at a time. FILE is NAME-target.yaml if left out, and -
is standard output. A file that exists is never replaced.

With --from it runs a Deployment of an install manifest instead, and says what it left
out. Objects that are too large for a target file go into a second file beside it.`,
		Example: "  aftershock init --suite cache my-cache.yaml\n  aftershock init --suite operator --from install.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if name == "" {
				return fmt.Errorf("init needs --suite; use one of: %s", strings.Join(a.catalog.Names(), ", "))
			}
			subject, err := a.catalog.Subject(name)
			if err != nil {
				return fmt.Errorf("--suite: %w", err)
			}
			file := name + "-target.yaml"
			if len(args) > 0 {
				file = args[0]
			}
			if from != "" {
				return a.initFrom(subject, from, deployment, file)
			} else if deployment != "" {
				return errors.New("--deployment picks from a manifest; give one with --from")
			}
			text := target.Starter(subject.Shape())
			if file == "-" {
				return a.write(text)
			}
			if err := createFile(file, text, outfile.Public); err != nil {
				return err
			}
			a.println("wrote %s; put your image in it, then:", file)
			a.println("  %s", shellescape.QuoteCommand([]string{a.program, "validate", "--target", file}))
			if len(subject.FixturePaths()) > 0 {
				a.println("  %s", shellescape.QuoteCommand([]string{a.program, "run", name, "--target", file}))
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&name, "suite", "", "fill the roles of the suite `NAME`")
	cmd.Flags().StringVar(&from, "from", "", "make it from the install `MANIFEST`, for a suite that takes one")
	cmd.Flags().StringVar(&deployment, "deployment", "", "the `NAME` of the Deployment to run, if the manifest has several")
	complete(cmd, "suite", cobra.ShellCompDirectiveNoFileComp, a.catalog.Names())
	return cmd
}

// createFile is outfile.Create, with the remedy for its error.
func createFile(name string, text []byte, mode fs.FileMode) error {
	switch err := outfile.Create(name, text, mode); {
	case errors.Is(err, fs.ErrExist):
		return fmt.Errorf("%s already exists; remove it, or give another name", name)
	case err != nil:
		return fmt.Errorf("%w; name a file in a directory that you can write to", err)
	}
	return nil
}
