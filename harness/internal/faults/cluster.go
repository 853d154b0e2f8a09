package faults

import (
	"math/rand/v2"

	"github.com/aftershock/aftershock/harness/step"
)

// newAPIServer is what comes of any fault that starts the API server again.
const newAPIServer = step.RestartsAPIServer | step.EndsWatches

var clusterRows = []Row{
	{Step: step.Apply{}, Doc: "Creates or changes an object, as kubectl apply --server-side does.", Needs: APIServer},
	{
		Step: step.StopAPIServer{}, Doc: "Stops the API server.",
		Needs: APIServer, Effects: step.StopsAPIServer | step.Cuts | newAPIServer,
		Kinds: []Kind{{Weight: 1, On: Cluster, Make: func(Site, *rand.Rand) Fault {
			return until(step.StopAPIServer{}, step.StartAPIServer{})
		}}},
	},
	{Step: step.StartAPIServer{}, Doc: "Starts the API server again and waits until it is ready.", Needs: APIServer},
	{Step: step.SnapshotEtcd{}, Doc: "Saves the state of the cluster.", Needs: APIServer},
	{
		Step: step.RestoreEtcd{}, Doc: "Takes the cluster back to a snapshot, resource versions included.",
		Needs: APIServer, Effects: step.RewindsCluster | newAPIServer,
	},
	{
		Step: step.CompactEtcd{}, Doc: "Discards the cluster's past, so that a watch cannot resume from it.",
		Needs: APIServer, Effects: newAPIServer,
		Kinds: []Kind{{Weight: 1, On: Cluster, Make: func(Site, *rand.Rand) Fault { return once(step.CompactEtcd{}) }}},
	},
}
