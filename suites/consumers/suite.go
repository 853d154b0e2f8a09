// Package consumers tests a Kubernetes controller that gives each key, such as a credential
// or a host name, to at most one claimant, together with the gateway that serves by it.
package consumers

import (
	_ "embed"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/suites/internal/shipped"
)

const (
	roleController = "controller"
	roleGateway    = "gateway"
	aliasLeader    = "leader"
	aliasStandby   = "standby"
	linkController = "controller-apiserver"
	linkGateway    = "gateway-apiserver"
	portHTTP       = "http"

	// The lanes of the suite's own records.
	laneUser    = "user"
	laneClient  = "client"
	laneCluster = "cluster"
)

//go:embed reference.yaml
var reference []byte

// Suite returns the consumers suite.
func Suite() *harness.Suite {
	return &harness.Suite{
		Name: "consumers",
		Doc:  "A controller that gives each credential or host name to at most one claimant, and the gateway that serves by it.",
		Roles: []harness.Role{
			{Name: roleController, Replicated: true, Aliases: []string{aliasLeader, aliasStandby}, Faults: []string{"clock"}},
			{Name: roleGateway, Ports: []string{portHTTP}, Supporting: true},
		},
		Links: []harness.Link{
			{Name: linkController, From: roleController, To: harness.APIServer, Requests: true},
			{Name: linkGateway, From: roleGateway, To: harness.APIServer},
		},
		Steps: []harness.StepKind{
			harness.Define("Creates a consumer, or replaces its spec.", (*driver).putConsumer),
			harness.Define("Creates two consumers within one second of the API server's clock, each with its own name as the word for its key. It deletes both and starts again until their creation times are equal.", (*driver).createTwins),
			harness.Define("Deletes a consumer, if it exists.", (*driver).deleteConsumer),
			harness.Define("Waits until a consumer's status is about its present spec and, if it is accepted, until the gateway knows its keys. Any verdict will do.", (*driver).awaitVerdict),
			harness.Define("Creates or changes an object other than a consumer, as kubectl apply --server-side does. An Event's involvedObject with no kind is a consumer.", (*driver).apply),
			harness.Define("Waits until the lease has passed from the replica that led when a step last named the leader or the standby, or else at the start.", (*driver).awaitNewLeader),
			harness.Define("Waits until statuses and gateway are right, or have stopped changing, and has them judged as at the audit. It waits only briefly for what a fault in force excuses.", (*driver).settle),
		},
		Invariants:  invariants,
		Timings:     timings,
		Reference:   reference,
		Targets:     shipped.Target("htnn", "openshift-router"),
		Fixtures:    shipped.Fixtures(),
		Open:        open,
		CheckTarget: checkTarget,
		Workload:    generate,
	}
}

var invariants = []harness.Invariant{
	{
		Name:  "second-consumer-rejected",
		Doc:   "Once quiet, each credential has at most one accepted consumer, and its rivals show Conflict. The target's rule for a tie says which.",
		Check: onceQuiet(secondConsumerRejected, statuses),
	},
	{
		Name:  "holder-keeps-key",
		Doc:   "At no moment does the key of an untouched holder fail or authenticate as another, across restarts and changes of leader.",
		Check: holderKeepsKey,
	},
	{
		Name:  "no-false-conflict",
		Doc:   "Once quiet, every consumer in Conflict collides with an accepted one, and every valid one that does not is accepted.",
		Check: onceQuiet(noFalseConflict, statuses),
	},
	{
		Name:  "status-matches-gateway",
		Doc:   "Once quiet, an accepted consumer's keys authenticate as that consumer, and any other key gives 401.",
		Check: onceQuiet(statusMatchesGateway, gateway),
	},
	{
		Name:  "conflict-is-contained",
		Doc:   "While a conflict stands, changes to unrelated consumers still reach the gateway.",
		Check: conflictIsContained,
	},
	{
		Name:  "keys-stay-secret",
		Doc:   "No key appears in a status, an event or a log.",
		Check: keysStaySecret,
	},
	{
		Name:  "writes-cease",
		Doc:   "Once quiet, the controller writes nothing but its lease.",
		Check: writesCease,
	},
}
