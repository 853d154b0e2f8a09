package operator

import (
	"bytes"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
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

func TestAPausedLeadersTermIsSkipped(t *testing.T) {
	t.Setenv("AFTERSHOCK_CLUSTER", "lite")
	s := Suite()
	s.Reference = bytes.Replace(s.Reference, []byte(", --quick-lease]"), []byte("]\n    replicas: 2"), 1)
	orders := Ref{Kind: "Database", Name: "orders"}
	result := harness.Run(t, s, harness.Scenario{Steps: []harness.Step{
		step.Pause{Node: aliasLeader},
		step.HoldRequest{Name: "takeover", RequestMatch: step.RequestMatch{Link: link, APIVerb: "update", Resource: "leases"}, When: "after"},
		step.AwaitHit{Name: "takeover"},
		step.Release{Name: "takeover"},
		step.Resume{Node: roleOperator},
		Apply{Object: harness.Object{"apiVersion": "example.aftershock.test/v1", "kind": orders.Kind, "metadata": map[string]any{"name": orders.Name}, "spec": map[string]any{}}},
		Await{Ref: orders, Condition: "Ready"},
	}})
	steps := history.All[history.Step](result.History)
	assert.True(t, slices.ContainsFunc(history.All[history.Skip](result.History), func(skip history.Entry[history.Skip]) bool {
		return steps[2].At < skip.At && skip.At < steps[3].At
	}))
}

func TestAConflictIsTheAPIServersOwnAndLeavesNoTrace(t *testing.T) {
	orders := Ref{Kind: "Database", Name: "orders"}
	updates := step.RequestMatch{Link: link, Resource: "databases"}
	status := updates
	status.Subresource = "status"
	result := harness.Run(t, Suite(), harness.Scenario{Steps: []harness.Step{
		step.Conflict{RequestMatch: updates}, step.Conflict{RequestMatch: status},
		database(orders, map[string]any{}), Await{Ref: orders, Condition: "Ready"},
	}})

	var refused []string
	for _, q := range history.All[history.Request](result.History) {
		if q.Value.Status == http.StatusConflict && q.Value.Name == orders.Name {
			refused = append(refused, q.Value.Subresource)
		}
	}
	assert.Subset(t, refused, []string{"", "status"})
}
