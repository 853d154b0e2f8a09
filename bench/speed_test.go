package bench

import (
	"fmt"
	"strconv"
	"testing"
	"time"
)

const (
	soakRuns = 150
	// sampled is how many of those scenarios the baseline runs. Nearly all its time is the cluster's.
	sampled = 3
)

// BenchmarkSoak compares a soak, its start and clean-up included, with one command for
// each scenario, and so a new kind cluster if the suite has a cluster.
func BenchmarkSoak(b *testing.B) {
	for _, f := range founding {
		b.Run(f.suite, func(b *testing.B) {
			soak := []string{"soak", "--suite", f.suite, "--seed", "1", "--runs", strconv.Itoa(soakRuns)}
			var together, alone time.Duration
			for b.Loop() {
				together += aftershock(b, "held", append(soak, "--cluster", "lite")...).toEnd
				for i := range sampled {
					alone += aftershock(b, "held", append(soak, "--cluster", "kind", "--shard", fmt.Sprint(i+1, "/", soakRuns))...).toEnd
				}
			}
			compare(b, float64(b.N*soakRuns)/together.Hours(), "runs/h", float64(b.N*sampled)/alone.Hours(), "one-by-one-runs/h")
		})
	}
}

// BenchmarkFixture times one fixture from the command to its verdict.
func BenchmarkFixture(b *testing.B) {
	for _, f := range founding {
		if !f.cluster {
			continue
		}
		b.Run(f.suite, func(b *testing.B) {
			var lite, kind time.Duration
			for b.Loop() {
				lite += aftershock(b, "violated", "run", f.fixture, "--defect", f.defect, "--cluster", "lite").toVerdict
				kind += aftershock(b, "violated", "run", f.fixture, "--defect", f.defect, "--cluster", "kind").toVerdict
			}
			compare(b, lite.Seconds()/float64(b.N), "lite-s", kind.Seconds()/float64(b.N), "kind-s")
		})
	}
}
