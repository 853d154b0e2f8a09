package cli

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/target"
)

const module = "github.com/aftershock/aftershock"

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version of the program and of its formats",
		Example: "  aftershock version",
		Args:    cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			a.println("aftershock %s (%s, %s/%s)", moduleVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
			a.println("formats: fixture %d, target %d, run directory %d", scenario.Version, target.Version, judge.ResultVersion)
		},
	}
}

// moduleVersion is ours even when the program is another module's.
func moduleVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" {
				return m.Version
			}
		}
	}
	return "(devel)"
}
