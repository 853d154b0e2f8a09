package operator

import (
	"testing"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/step"
)

func TestFixtures(t *testing.T) { harness.Verify(t, Suite()) }

// The operator is cut off while the workload deletes a database and makes it again, which it can
// do only once the finalizer has gone. Meanwhile the stand-ins serve objects that are not the operator's.
func TestAHeldUpWorkloadGoesOnAndTheStandInsServeIt(t *testing.T) {
	t.Setenv("AFTERSHOCK_CLUSTER", "lite")
	apply := func(text string) Apply { return Apply{Object: manifest(t, text).Object} }
	db := apply("metadata: {name: db}\nspec: {}")
	db.Object["apiVersion"], db.Object["kind"] = "example.aftershock.test/v1", "Database"
	set := apply(`
metadata: {name: idle}
spec:
  replicas: 0
  selector: {matchLabels: {app: idle}}
  template: {metadata: {labels: {app: idle}}, spec: {containers: [{name: idle, image: localhost/none}]}}`)
	set.Object["apiVersion"], set.Object["kind"] = "apps/v1", "StatefulSet"
	pod := apply("metadata: {name: placed}\nspec: {nodeName: nowhere, containers: [{name: idle, image: localhost/none}]}")
	pod.Object["kind"] = "Pod"
	config := Ref{Kind: "configmaps", Name: "db-config"}
	harness.Run(t, Suite(), harness.Scenario{Steps: []harness.Step{
		set, Await{Ref: appliedRef(set), Field: "status.observedGeneration", Equals: "1"},
		pod, Await{Ref: appliedRef(pod), Condition: "Ready"}, Delete{Ref: appliedRef(pod)}, Await{Ref: appliedRef(pod), Gone: true},
		db, Await{Ref: appliedRef(db), Condition: "Ready"},
		// This is what a deletion in the foreground adds.
		Patch{Ref: config, Merge: harness.Object{"metadata": map[string]any{"finalizers": []any{"foregroundDeletion"}}}},
		Settle{},
		step.Partition{Link: link},
		Delete{Ref: appliedRef(db)}, Await{Ref: appliedRef(db), Gone: true},
		db, Await{Ref: appliedRef(db), Condition: "Ready"},
	}})
}

func TestABackOffAfterManyRefusalsIsWaitedFor(t *testing.T) {
	orders := Ref{Kind: "Database", Name: "orders"}
	harness.Run(t, Suite(), harness.Scenario{Steps: []harness.Step{
		step.FailRequest{RequestMatch: step.RequestMatch{Link: link, APIVerb: "write", Resource: "databases"}, Status: 500, Times: 10},
		Apply{Object: harness.Object{"apiVersion": "example.aftershock.test/v1", "kind": orders.Kind, "metadata": map[string]any{"name": orders.Name}, "spec": map[string]any{}}},
		Await{Ref: orders, Condition: "Ready"},
	}})
}
