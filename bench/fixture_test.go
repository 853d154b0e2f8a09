package bench

import (
	"testing"
	"time"
)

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
