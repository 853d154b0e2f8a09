package bench

import (
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const workloads = "../examples/workloads/"

// BenchmarkPoint times a share of a sweep, as the sweep itself does and with the whole command. Its
// baseline is a command for each run. The example operator runs as init --from has it, with controller-runtime's default election.
func BenchmarkPoint(b *testing.B) {
	b.Run("kube-controller-manager", func(b *testing.B) { sweep(b, "deployment.yaml", "kube-controller-manager") })
	b.Run("controller-runtime", func(b *testing.B) {
		target := filepath.Join(b.TempDir(), "target.yaml")
		out, err := bare(b, "plain", "init", "--suite", "operator", "--from", "../examples/operator/install.yaml", target).CombinedOutput()
		require.NoError(b, err, "%s", out)
		sweep(b, "operator.yaml", target)
	})
}

var swept = regexp.MustCompile(`(\d+) of \d+ points tried, ([\d.]+)s each: 0 failed, 0 inconclusive`)

func sweep(b *testing.B, workload, target string) {
	for b.Loop() {
		alone := aftershock(b, "held", "run", workloads+workload, "--target", target, "--cluster", "lite").toEnd
		began := time.Now()
		out, err := bare(b, "plain", "sweep", workloads+workload, "--target", target, "--cluster", "lite", "--shard", "1/3", "--out", b.TempDir()).CombinedOutput()
		require.NoError(b, err, "%s", out)
		total := swept.FindSubmatch(out)
		require.NotNil(b, total, "%s", out)
		points, err := strconv.ParseFloat(string(total[1]), 64)
		require.NoError(b, err)
		each, err := strconv.ParseFloat(string(total[2]), 64)
		require.NoError(b, err)
		compare(b, each, "s/point", alone.Seconds(), "one-by-one-s/run")
		b.ReportMetric(points, "points")
		b.ReportMetric(time.Since(began).Seconds()/points, "whole-s/point")
	}
}

// BenchmarkDeadline times a fixture that reaches kube-controller-manager's progress deadline, from the command to its verdict.
func BenchmarkDeadline(b *testing.B) {
	const deadline = 600
	for b.Loop() {
		o := aftershock(b, "held", "run", workloads+"progress-deadline.yaml", "--target", "kube-controller-manager", "--cluster", "lite")
		compare(b, o.toVerdict.Seconds(), "s", deadline, "unskipped-s")
	}
}
