package suite

import (
	"slices"

	"github.com/aftershock/aftershock/harness/internal/faults"
)

// BuiltIn lists the steps that every suite has, and ControlPlane the further ones of a suite with a cluster.
// The world carries them out, so these kinds have no code of their own.
var BuiltIn, ControlPlane = builtIn(0), builtIn(faults.APIServer)

func builtIn(cluster faults.Need) (kinds []StepKind) {
	for _, row := range faults.Table {
		if row.Needs&faults.APIServer == cluster {
			kinds = append(kinds, StepKind{zero: row.Step, doc: row.Doc})
		}
	}
	return kinds
}

// AllSteps returns the suite's own kinds of step, and then the built-in ones that it can use and has not replaced.
func AllSteps(s *Suite) []StepKind {
	shared := slices.Clone(BuiltIn)
	if NeedsCluster(s) {
		shared = append(shared, ControlPlane...)
	}
	return slices.Concat(s.Steps, slices.DeleteFunc(shared, func(k StepKind) bool {
		return faults.RowOf(k.zero.Verb()).Effects == 0 &&
			slices.ContainsFunc(s.Steps, func(own StepKind) bool { return own.zero.Verb() == k.zero.Verb() })
	}))
}
