package bench

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/suites/cache"
	"github.com/aftershock/aftershock/suites/configdeferral"
	"github.com/aftershock/aftershock/suites/consumers"
	"github.com/aftershock/aftershock/suites/operator"
)

// envMain makes the test binary be the command line.
const envMain = "BENCH_MAIN"

func commandLine() int {
	return harness.Main(cache.Suite(), configdeferral.Suite(), consumers.Suite(), operator.Suite())
}

func TestMain(m *testing.M) {
	switch os.Getenv(envMain) {
	case "":
		m.Run()
	case watched:
		os.Exit(watchedCommandLine())
	default:
		os.Exit(commandLine())
	}
}

// founding holds the first incident of each suite.
var founding = []struct {
	suite, fixture, defect string
	cluster                bool
}{
	{"cache", "watch-event-lost-in-relist", "swallow-write-conflict", true},
	{"configdeferral", "app-delete-lost-behind-os-update", "skip-apps-on-os-update", false},
	{"consumers", "second-consumer-shares-key", "no-collision-check", true},
}

// A result is a line of --json.
type result struct{ Fixture, Verdict, Cause, Dir string }

// command prints its results as JSON, and keeps its runs in a directory of its own.
func command(b *testing.B, mode string, args ...string) *exec.Cmd {
	b.Helper()
	return bare(b, mode, append(args, "--json", "--out", b.TempDir())...)
}

func bare(b *testing.B, mode string, args ...string) *exec.Cmd {
	b.Helper()
	self, err := os.Executable()
	require.NoError(b, err)
	cmd := exec.CommandContext(b.Context(), self, args...)
	cmd.Env = append(os.Environ(), envMain+"="+mode)
	return cmd
}

// An outcome is a command's results, with the time until the last of them and until it had cleaned up.
type outcome struct {
	results          []result
	toVerdict, toEnd time.Duration
}

// aftershock runs a command whose runs must end in the given verdict.
func aftershock(b *testing.B, verdict string, args ...string) (o outcome) {
	b.Helper()
	cmd := command(b, "plain", args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	require.NoError(b, err)
	began := time.Now()
	require.NoError(b, cmd.Start())
	for lines := json.NewDecoder(stdout); lines.More(); o.toVerdict = time.Since(began) {
		var r result
		require.NoError(b, lines.Decode(&r))
		o.results = append(o.results, r)
	}
	_ = cmd.Wait() // The verdicts say more than the exit code.
	o.toEnd = time.Since(began)
	require.NotEmpty(b, o.results, stderr.String())
	for _, r := range o.results {
		require.Equal(b, verdict, r.Verdict, stderr.String())
	}
	return o
}

// compare reports a figure beside its baseline.
func compare(b *testing.B, ours float64, unit string, baseline float64, baselineUnit string) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours, unit)
	b.ReportMetric(baseline, baselineUnit)
	b.ReportMetric(ours/baseline, "ratio")
}
