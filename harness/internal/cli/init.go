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
	var name string
	var from fromFlags
	cmd := &cobra.Command{
		Use:   "init --suite NAME [--from SOURCE]... [FILE]",
		Short: "Write a commented target file, to put your own image in a suite",
		Long: `Write a commented target file. It starts as the suite's reference, so it runs as it
is and can be changed one key at a time. FILE is NAME-target.yaml if left out, and -
is standard output. A file that exists is never replaced.

With --from it runs what an operator publishes, and says what it changed or left out.
Objects that are too large for a target file go into a second file beside it, and a
first workload, made from samples that it is given or finds, into a third.`,
		Example: `  aftershock init --suite cache my-cache.yaml
  aftershock init --suite operator --from crds/ --from install.yaml --sample widget.yaml
  aftershock init --suite operator --from widgets-1.2.0.tgz --set crds.enabled=true`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return errors.New("init writes one FILE; put --from before each source")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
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
			if len(from.SamplePaths) > 0 && file == "-" {
				return errors.New("--sample: the workload goes beside the target; give a name in place of -")
			} else if len(from.sources) > 0 {
				return a.initFrom(subject, from, file)
			}
			for _, flag := range []string{"deployment", "sample", "values", "set", "namespace"} {
				if cmd.Flags().Changed(flag) {
					return fmt.Errorf("--%s goes with a manifest or a chart; give one with --from", flag)
				}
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
	cmd.Flags().StringArrayVar(&from.sources, "from", nil, "make it from `SOURCE`: a manifest, a directory of them, a kustomization or a Helm chart (repeatable)")
	cmd.Flags().StringArrayVar(&from.SamplePaths, "sample", nil, "make a first workload from the resources in `PATH` (repeatable)")
	cmd.Flags().StringArrayVar(&from.Values, "values", nil, "give the chart the values in `FILE` (repeatable)")
	cmd.Flags().StringArrayVar(&from.Set, "set", nil, "set a chart's value or a manifest's variable, as `NAME=VALUE` (repeatable)")
	cmd.Flags().StringVar(&from.Namespace, "namespace", "", "install the chart in the namespace `NAME`")
	cmd.Flags().StringVar(&from.deployment, "deployment", "", "run only the Deployment `NAME`")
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
