package harness

import (
	"os"

	"github.com/aftershock/aftershock/harness/internal/cli"
)

// Main is the whole aftershock command line, for the given suites. It returns the
// exit code: 0 held, 1 violated, 2 bad usage or input, 3 inconclusive.
//
//	func main() { os.Exit(harness.Main(mysuite.Suite())) }
func Main(suites ...*Suite) int { return cli.Main(os.Args, os.Stdout, os.Stderr, suites...) }
