// Package cli is the command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/plain"
	"github.com/aftershock/aftershock/harness/internal/suggest"
	"github.com/aftershock/aftershock/harness/suite"
)

// An app is one invocation.
type app struct {
	// program is the word by which the user's shell found us.
	program        string
	stdout, stderr io.Writer
	catalog        *catalog.Catalog
	flags          commonFlags
	// code is the exit code of a command that returns no error.
	code int
}

// An environmentError is a failure that is not the user's input: exit code 3, not 2.
type environmentError struct{ error }

func (e environmentError) Unwrap() error { return e.error }

// Main runs the command that args name, args[0] being the program, and returns its exit code.
func Main(args []string, stdout, stderr io.Writer, suites ...*suite.Suite) int {
	// The observers' clients meet every outage that a scenario makes, and would each log it.
	klog.SetLogger(logr.Discard())
	ctx, stop := interruptible(stderr)
	defer stop()
	a := &app{program: args[0], stdout: stdout, stderr: stderr}
	var err error
	if a.catalog, err = catalog.New(suites...); err == nil {
		root := a.root()
		root.SetArgs(args[1:])
		root.SetOut(stdout)
		root.SetErr(stderr)
		err = root.ExecuteContext(ctx)
	}
	if err == nil {
		return a.code
	}
	_, _ = fmt.Fprintln(stderr, plain.Lines(strings.TrimSpace(err.Error())))
	switch {
	case !errors.As(err, &environmentError{}):
		return judge.ExitUsage
	case a.code == judge.ExitViolated:
		return a.code
	default:
		return judge.ExitInconclusive
	}
}

// interruptible returns a context that the first Ctrl-C ends, which lets the
// command clean up. A second one ends the process, and the engine's watchdog cleans up.
func interruptible(stderr io.Writer) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// Asking for SIGHUP would undo nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		select {
		case <-signals:
			cancel(errors.New("interrupted"))
			_, _ = fmt.Fprintln(stderr, "\ninterrupted; cleaning up")
		case <-ctx.Done():
		}
		signal.Stop(signals)
	}()
	return ctx, func() { cancel(nil) }
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "aftershock",
		Short: "Break real components on purpose, and check what must still hold",
		Long: `Aftershock runs real components in containers beside a real Kubernetes cluster,
breaks their links, disks and power, and judges what a client could see.

Exit codes: 0 held, 1 violated, 2 bad usage or input, 3 inconclusive.`,
		Example:       "  aftershock verify fixtures",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(flagError)
	root.AddCommand(
		a.runCommand(), a.verifyCommand(), a.validateCommand(), a.reportCommand(),
		a.soakCommand(), a.shrinkCommand(), a.sweepCommand(),
		a.initCommand(), a.listCommand(), a.schemaCommand(), a.referenceCommand(),
		a.imagesCommand(), a.doctorCommand(), a.cleanCommand(), a.versionCommand(),
	)
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Example = "  source <(aftershock completion bash)"
	}
	return root
}

func flagError(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		var known []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { known = append(known, "--"+f.Name) })
		return suggest.Unknown("flag", "--"+unknown.GetSpecifiedName(), known)
	}
	return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
}

// needs refuses a command line with no argument, and says what to give.
func needs(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("%s needs %s, as in:\n%s", cmd.Name(), what, cmd.Example)
		}
		return nil
	}
}

// println prints a line of a command's own output.
func (a *app) println(format string, args ...any) {
	_, _ = fmt.Fprintln(a.stdout, plain.Line(fmt.Sprintf(format, args...)))
}
