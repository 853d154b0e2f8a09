// Package operator tests any Kubernetes operator, with no specification: whatever
// befalls it, it must leave the cluster as it does when nothing goes wrong.
package operator

import (
	_ "embed"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/suites/internal/shipped"
	"github.com/aftershock/aftershock/suites/operator/internal/install"
)

const (
	roleOperator = "operator"
	aliasLeader  = "leader"
	everyRole    = "*"
	link         = "operator-apiserver"

	// The lanes of the suite's own records.
	laneUser    = "user"
	laneCluster = "cluster"
	laneObjects = "objects"
)

//go:embed reference.yaml
var reference []byte

// Suite returns the operator suite.
func Suite() *harness.Suite {
	return &harness.Suite{
		Name:  "operator",
		Doc:   "Any Kubernetes operator, compared with itself: a workload must end as it does with no fault.",
		Roles: []harness.Role{{Name: roleOperator, Replicated: true, Aliases: []string{aliasLeader}, InCluster: true}},
		Links: []harness.Link{{Name: link, From: roleOperator, To: harness.APIServer, Requests: true}},
		Steps: []harness.StepKind{
			harness.Define("Creates or changes an object, as kubectl apply --server-side does. If one of that name is being deleted, it waits for that to end.", (*driver).apply),
			harness.Define("Merges fields into an object, once it exists.", (*driver).patch),
			harness.Define("Deletes an object, once it exists, and does not wait for it to go.", (*driver).delete),
			harness.Define("Waits until an object exists, has a condition, has a value in a field, or is gone. A status counts only if its observedGeneration, where it has one, is current.", (*driver).await),
			harness.Define("Waits for quiet and has the objects compared as at the end, so that a later edit cannot hide what is wrong.", (*driver).settle),
		},
		Invariants:     invariants,
		RecordsObjects: true,
		SkipsWaits:     true,
		Timings:        timings,
		Reference:      reference,
		Fixtures:       shipped.Fixtures(),
		Targets:        shipped.Target("kube-controller-manager"),
		Open:           open,
		Workload:       generate,
		CheckTarget:    checkTarget,
		Baseline:       baselineOf,
		FirstWorkload:  firstWorkload,
		Import: func(manifest []harness.Object, deployment string) (harness.Object, []string, error) {
			return install.Target(manifest, deployment, roleOperator)
		},
	}
}

var invariants = []harness.Invariant{
	{
		Name:  "same-end-state",
		Doc:   "Once quiet, the objects equal those of the same workload run with no fault, and every await has been met. What differs between runs with no fault is masked.",
		Check: sameEndState,
	},
	{
		Name:  "no-extra-destruction",
		Doc:   "Nothing is deleted that the run with no fault kept, even if it is then made again, and no password that it kept is overwritten.",
		Check: noExtraDestruction,
	},
	{
		Name:  "writes-cease",
		Doc:   "With no fault in force and no further edit, the operator stops writing, but for leases and events.",
		Check: writesCease,
	},
	{
		Name:  "deletions-finish",
		Doc:   "Once quiet at the end, no deleted object still waits for a finalizer.",
		Check: deletionsFinish,
	},
	{
		Name:  "deletions-accepted",
		Doc:   "No webhook refuses, or fails, a deletion that the workload expects to be accepted.",
		Check: deletionsAccepted,
	},
	{
		Name:  "no-panic",
		Doc:   "The operator never panics, even if it recovers. No exception goes uncaught, and it never dies of an abort or a bad access to memory.",
		Check: noPanic,
	},
}
