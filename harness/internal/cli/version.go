package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"
	"strings"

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
			info, _ := debug.ReadBuildInfo()
			version := moduleVersion(cmp.Or(info, &debug.BuildInfo{}))
			a.println("aftershock %s (%s, %s/%s)", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			a.println("formats: fixture %d, target %d, run directory %d", scenario.Version, target.Version, judge.ResultVersion)
		},
	}
}

// moduleVersion is ours even when the program is another module's. Go stamps the tag or the commit that was built.
func moduleVersion(info *debug.BuildInfo) string {
	for _, m := range append(info.Deps, &info.Main) {
		switch {
		case m.Path != module || m.Version == "":
		case m.Replace != nil:
			return strings.TrimSpace("from " + m.Replace.Path + " " + m.Replace.Version)
		default:
			return m.Version
		}
	}
	return "(devel)"
}
