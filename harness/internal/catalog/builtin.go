package catalog

import (
	"slices"

	"github.com/aftershock/aftershock/harness/internal/faults"
	"github.com/aftershock/aftershock/harness/internal/target"
	"github.com/aftershock/aftershock/harness/suite"
)

// CommonSteps lists the steps that every suite has, and ClusterSteps the further ones of a suite with a cluster.
// The world carries them out, so these kinds have no code of their own.
var CommonSteps, ClusterSteps = builtIn(0), builtIn(faults.APIServer)

func builtIn(cluster faults.Need) (kinds []suite.StepKind) {
	for _, row := range faults.Table {
		if row.Needs&faults.APIServer == cluster {
			kinds = append(kinds, suite.StepKind{Zero: row.Step, Doc: row.Doc})
		}
	}
	return kinds
}

// allSteps returns the suite's own kinds of step, and then the built-in ones that it can use and has not replaced.
func allSteps(s *suite.Suite) []suite.StepKind {
	shared := slices.Clone(CommonSteps)
	if target.NeedsCluster(s) {
		shared = append(shared, ClusterSteps...)
	}
	return slices.Concat(s.Steps, slices.DeleteFunc(shared, func(k suite.StepKind) bool {
		return faults.RowOf(k.Zero.Verb()).Effects == 0 &&
			slices.ContainsFunc(s.Steps, func(own suite.StepKind) bool { return own.Zero.Verb() == k.Zero.Verb() })
	}))
}
