// Package faults holds what several suites ask about faults.
package faults

import (
	"slices"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

// Outage reports whether the API server is stopped now.
func Outage(w harness.World) bool {
	return slices.ContainsFunc(w.InForce(), func(f history.Span) bool { return harness.Has(f, step.StopsAPIServer) })
}
