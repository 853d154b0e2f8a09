// Package faults names the classes of fault that several suites ask about.
package faults

import (
	"slices"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

// Outage reports whether the API server is stopped now.
func Outage(w harness.World) bool {
	return slices.ContainsFunc(w.InForce(), func(f history.Span) bool { return f.Is(step.StopAPIServer{}) })
}

// RestartsAPIServer is true of the faults after which the API server starts again with empty caches.
func RestartsAPIServer(f history.Span) bool {
	return f.Is(step.StopAPIServer{}, step.RestoreEtcd{}, step.CompactEtcd{})
}

// RestartsNode is true of the faults that end a node's program and start it again.
func RestartsNode(f history.Span) bool { return f.Is(step.Crash{}, step.Reboot{}, step.PowerCut{}) }

// DamagesFiles is true of the faults that remove files or cut them short.
func DamagesFiles(f history.Span) bool { return f.Is(step.RemoveFiles{}, step.TruncateFiles{}) }
