package operator

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

func TestPoints(t *testing.T) {
	db := id{"databases", "default", "db"}
	all := points(story(
		request("watch", "databases", "", 200), request("watch", "secrets", "", 200), request("create", "secrets", "at-start", 201),
		history.Scenario,
		history.Step{Number: 1}, edit{"apply", db}, history.Step{Number: 2},
		request("create", "secrets", "s", 409), request("create", "secrets", "s", 201),
		request("update", "leases", "l", 200), request("create", "events", "e", 201),
		history.Step{Number: 3}, edit{"delete", db},
		history.Healing,
	), roleOperator)
	var words []string
	for _, p := range all {
		words = append(words, p.Words)
	}
	require.Equal(t, []string{
		"crash just before the create of secrets default/s (number 2 of its kind)",
		"crash just after the create of secrets default/s (number 1 of its kind)",
		"lost reply to the create of secrets default/s (number 1 of its kind)",
		"stall that hides databases default/db as it is between steps 1 and 3, and ends in a relist",
		"stall that hides what becomes of secrets after step 1, and ends in a relist",
		"stall that hides the deletion of databases default/db in step 3, and ends in a relist",
	}, words)
	match := step.RequestMatch{Link: link, APIVerb: "create", Resource: "secrets", Subresource: "-", Nth: 1}
	assert.Equal(t, []harness.Step{step.DropReply{Name: pointName, RequestMatch: match}}, all[2].After[0])
	assert.IsType(t, step.HoldEvent{}, all[3].After[0][0])
	assert.Contains(t, all[3].After[3], step.EndWatch{Link: link, Resource: "databases"})
	assert.Contains(t, all[4].After[2], step.EndWatch{Link: link, Resource: "secrets"})
}

func TestAMaskedObjectMakesNoPointAndShiftsNone(t *testing.T) {
	lock := request("update", "configmaps", "lock", 200)
	all := points(story(masking("configmaps/lock"), history.Scenario, history.Step{Number: 1}, lock, request("update", "configmaps", "a", 200), lock, history.Healing), roleOperator)
	require.Len(t, all, 3)
	match := step.RequestMatch{Link: link, APIVerb: "update", Resource: "configmaps", Subresource: "-", Namespace: "default", Object: "a", Nth: 1}
	assert.Equal(t, []harness.Step{step.DropReply{Name: pointName, RequestMatch: match}}, all[2].After[0])
}

func TestMixKeepsTheWorkloadAndAddsOnlyFaults(t *testing.T) {
	db := Ref{Kind: "Database", Name: "db"}
	verbs := map[string]bool{}
	for _, workload := range [][]harness.Step{{}, {Settle{}}, {Patch{Ref: db}, Await{Ref: db}, Delete{Ref: db}}} {
		for seed := range uint64(300) {
			steps := mix(rand.New(rand.NewPCG(seed, 0)), workload)
			require.Greater(t, len(steps), len(workload))
			require.Equal(t, workload, slices.DeleteFunc(steps, func(s harness.Step) bool {
				verbs[s.Verb()] = true
				// A sleep would count as a part of the workload.
				return !slices.Contains([]string{"apply", "patch", "delete", "await", "settle", "sleep"}, s.Verb())
			}))
		}
	}
	for _, verb := range []string{"crash", "drop-reply", "hold-event", "end-watch", "fail-request", "hold-request", "partition", "pause", "stop-apiserver"} {
		assert.Contains(t, verbs, verb)
	}
}

func TestPointsCountDryRunsAndStopAtTheLastState(t *testing.T) {
	write := request("create", "secrets", "s", 201)
	dry := write
	dry.DryRun = true
	all := points(story(history.Scenario, history.Step{Number: 1}, dry, write, history.Healing, state{}, write), roleOperator)
	require.Len(t, all, 3)
	assert.Equal(t, "crash just after the create of secrets default/s (number 2 of its kind)", all[1].Words)
}
