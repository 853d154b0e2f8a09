package bench

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	// sampled is how many of a soak's scenarios the baseline runs. Nearly all its time is the cluster's.
	sampled = 3
	// Memory rises and falls with each collection, so a figure is the peak of the window of runs that ends there.
	early, window = 100, 50
)

// soakRuns is the length of each soak, unless the variable RUNS gives another.
const soakRuns = "500"

// BenchmarkSoak makes one soak of each suite with no defect on. It compares its rate, start and clean-up included,
// with one command for each scenario, and so a new kind cluster if the suite has a cluster. It also follows its
// memory, and counts what it leaves behind.
func BenchmarkSoak(b *testing.B) {
	for _, f := range founding {
		b.Run(f.suite, func(b *testing.B) {
			runs, _ := strconv.Atoi(cmp.Or(os.Getenv("RUNS"), soakRuns))
			require.GreaterOrEqual(b, runs, early, "RUNS")
			soak := []string{"soak", "--suite", f.suite, "--seed", "1", "--runs", strconv.Itoa(runs), "--shrink", "0"}
			for b.Loop() {
				var alone time.Duration
				for i := range sampled {
					alone += aftershock(b, "held", append(soak, "--cluster", "kind", "--shard", fmt.Sprint(i+1, "/", runs))...).toEnd
				}
				together := watchSoak(b, runs, append(soak, "--cluster", "lite")...)
				compare(b, float64(runs)/together.Hours(), "runs/h", sampled/alone.Hours(), "one-by-one-runs/h")
			}
		})
	}
}

// watchSoak reports all but the rate, and returns how long the soak took.
func watchSoak(b *testing.B, runs int, args ...string) time.Duration {
	cmd := command(b, watched, args...)
	cmd.Stderr = os.Stderr
	stdout, err := cmd.StdoutPipe()
	require.NoError(b, err)
	before, began := onEngine(b), time.Now()
	require.NoError(b, cmd.Start())
	soak, err := process.NewProcess(int32(cmd.Process.Pid))
	require.NoError(b, err)

	lines := json.NewDecoder(stdout)
	var megabytes []float64
	verdicts := map[string]float64{}
	for range runs {
		var r result
		require.NoError(b, lines.Decode(&r))
		if verdicts[r.Verdict]++; r.Verdict != "held" {
			b.Log(r.Fixture, r.Verdict, r.Cause)
		}
		memory, err := soak.MemoryInfo()
		require.NoError(b, err)
		megabytes = append(megabytes, float64(memory.RSS)/1e6)
	}
	var left held
	require.NoError(b, lines.Decode(&left))
	_ = cmd.Wait() // The verdicts say more than the exit code.
	took := time.Since(began)

	leaked := onEngine(b) - before
	assert.Zero(b, verdicts["violated"], "violations with no defect on")
	assert.LessOrEqual(b, verdicts["inconclusive"], float64(runs)/200, "inconclusive runs")
	assert.Zero(b, leaked, "containers, networks and volumes left")
	first, last := slices.Max(megabytes[early-window:early]), slices.Max(megabytes[runs-window:])
	for unit, figure := range map[string]float64{
		fmt.Sprint("MB-after-", early): first, fmt.Sprint("MB-after-", runs): last, "memory-ratio": last / first,
		"goroutines-left": float64(left.Goroutines), "files-left": float64(left.Files), "left-on-engine": float64(leaked),
		"violated": verdicts["violated"], "inconclusive": verdicts["inconclusive"],
	} {
		b.ReportMetric(figure, unit)
	}
	return took
}
