package suite

import (
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/step"
)

// BuiltIn lists the steps that every suite has. The world carries them out, so
// these kinds have no code of their own.
var BuiltIn = []StepKind{
	{zero: step.Partition{}, doc: "Cuts a link until it is healed."},
	{zero: step.Latency{}, doc: "Delays a link's bytes until it is healed."},
	{zero: step.Bandwidth{}, doc: "Limits a link's rate until it is healed."},
	{zero: step.Heal{}, doc: "Ends a link's partitions, latency and bandwidth limit."},
	{zero: step.Reset{}, doc: "Breaks a link's open connections with a TCP reset."},

	{zero: step.HoldRequest{}, doc: "Holds a request, or its reply, until it is released."},
	{zero: step.FailRequest{}, doc: "Answers a request with an error, and does not pass it on."},
	{zero: step.DropReply{}, doc: "Lets a request take effect and loses its reply."},
	{zero: step.HoldEvent{}, doc: "Holds a watch event, and those behind it, until it is released."},
	{zero: step.EndWatch{}, doc: "Ends open watches with 410 Gone. Events that are held on them are lost."},

	{zero: step.Crash{}, doc: "Kills a node's processes and starts its program again. Unsynced writes are kept."},
	{zero: step.Reboot{}, doc: "Shuts a node down in order and boots it again. Its links are dark meanwhile."},
	{zero: step.PowerCut{}, doc: "Kills a node's container and boots it again. Unsynced writes are lost, and peers see no close."},
	{zero: step.Pause{}, doc: "Stops a node's processes until it is resumed. Its connections stay open."},
	{zero: step.Resume{}, doc: "Lets a paused node go on."},
	{zero: step.AwaitReady{}, doc: "Waits until a node passes its readiness probe."},

	{zero: step.HoldDisk{}, doc: "Holds a disk operation until it is released."},
	{zero: step.FailDisk{}, doc: "Fails a disk operation."},
	{zero: step.FillDisk{}, doc: "Leaves no room on a node's disks until they are freed."},
	{zero: step.FreeDisk{}, doc: "Makes room on a node's disks again."},
	{zero: step.RemoveFiles{}, doc: "Deletes files and directories behind a node's back."},
	{zero: step.TruncateFiles{}, doc: "Cuts files short behind a node's back."},
	{zero: step.AgeFiles{}, doc: "Moves the modification time of files into the past."},

	{zero: step.AwaitHit{}, doc: "Waits until a named fault has caught an operation and, if it is an armed fault of a node, has been carried out."},
	{zero: step.Release{}, doc: "Lets go of what a named fault holds, and stops it from catching more."},
	{zero: step.Sleep{}, doc: "Lets time pass. It is only for scenarios in which the duration is the point."},
}

// ControlPlane lists the further steps of a suite that has a cluster.
var ControlPlane = []StepKind{
	{zero: step.StopAPIServer{}, doc: "Stops the API server."},
	{zero: step.StartAPIServer{}, doc: "Starts the API server again and waits until it is ready."},
	{zero: step.SnapshotEtcd{}, doc: "Saves the state of the cluster."},
	{zero: step.RestoreEtcd{}, doc: "Takes the cluster back to a snapshot, resource versions included."},
	{zero: step.CompactEtcd{}, doc: "Discards the cluster's past, so that a watch cannot resume from it."},
}

// AllSteps returns the suite's own kinds of step, and then the built-in ones that it can use.
func AllSteps(s *Suite) []StepKind {
	kinds := append(append([]StepKind{}, s.Steps...), BuiltIn...)
	if NeedsCluster(s) {
		kinds = append(kinds, ControlPlane...)
	}
	return kinds
}

// TriggerOf returns the trigger of an armed fault, or nil for any other step.
func TriggerOf(s scenario.Step) *step.Trigger {
	switch s := s.(type) {
	case step.Crash:
		return s.At
	case step.Reboot:
		return s.At
	case step.PowerCut:
		return s.At
	case step.Pause:
		return s.At
	}
	return nil
}
