package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/aftershock/aftershock/harness/internal/target"
)

func (a *app) initCommand() *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use:   "init --suite NAME [FILE]",
		Short: "Write a commented target file, to put your own image in a suite",
		Long: `Write a commented target file. It starts as the suite's reference, so it runs as it
is and can be changed one key at a time. FILE is NAME-target.yaml if left out, and -
is standard output. A file that exists is never replaced.`,
		Example: "  aftershock init --suite cache my-cache.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if name == "" {
				return fmt.Errorf("init needs --suite; use one of: %s", strings.Join(a.catalog.Names(), ", "))
			}
			subject, err := a.catalog.Subject(name)
			if err != nil {
				return fmt.Errorf("--suite: %w", err)
			}
			text, err := target.Starter(subject.Shape())
			if err != nil {
				return environmentError{err}
			}
			file := name + "-target.yaml"
			if len(args) > 0 {
				file = args[0]
			}
			if file == "-" {
				return a.write(text)
			}
			if err := createFile(file, text); err != nil {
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
	complete(cmd, "suite", cobra.ShellCompDirectiveNoFileComp, a.catalog.Names())
	return cmd
}

// createFile writes a new file whole, or leaves none.
func createFile(name string, text []byte) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists; remove it, or give another name", name)
	} else if err != nil {
		return fmt.Errorf("%w; name a file in a directory that you can write to", err)
	}
	_, err = file.Write(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return environmentError{errors.Join(err, os.Remove(name))}
	}
	return nil
}
