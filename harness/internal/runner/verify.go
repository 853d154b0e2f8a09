package runner

import (
	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/judge"
)

// VerifyJobs returns the runs that show whether a fixture behaves as it says:
// with its defects it violates what it lists, and without them it holds.
func VerifyJobs(f catalog.Fixture) []Job {
	holds := Job{Fixture: f, Expect: &judge.Expectation{}}
	says := f.Scenario.Reproduces
	if says == nil {
		return []Job{holds}
	}
	fails := Job{Fixture: f, Defects: says.Defects, Expect: &judge.Expectation{Violates: says.Violates, MayViolate: says.MayViolate}}
	if len(says.Defects) == 0 {
		return []Job{fails}
	}
	return []Job{fails, holds}
}
