// Package step holds the steps that every suite has: faults of links, requests,
// nodes, disks and the control plane, and the waits between them.
//
// Where a step takes a node, it accepts a node's name, a role (all its
// replicas) or one of the suite's aliases.
package step

import "time"

// AwaitHit waits until a named fault has caught an operation and, if it is an
// armed fault of a node, until that has been carried out.
type AwaitHit struct {
	Name   string        `yaml:"name" refers:"trap" doc:"The name of a hold, a failure or an armed fault."`
	Within time.Duration `yaml:"within,omitempty" doc:"How long to wait; 30s if left out."`
}

// Release lets go of what a named fault holds, and stops it from catching more.
type Release struct {
	Name string `yaml:"name" ends:"trap" doc:"The name of a hold, a failure or an armed fault."`
}

// Sleep lets time pass. It is only for scenarios in which the duration is the point.
type Sleep struct {
	For time.Duration `yaml:"for" doc:"How long."`
}

// StopAPIServer stops the cluster's API server.
type StopAPIServer struct{}

// StartAPIServer starts the API server again and waits until it is ready.
type StartAPIServer struct{}

// SnapshotEtcd saves the state of the cluster.
type SnapshotEtcd struct {
	Name string `yaml:"name" replaces:"snapshot" doc:"A name for restore-etcd to use."`
}

// RestoreEtcd takes the cluster back to a snapshot, resource versions included.
type RestoreEtcd struct {
	Name string `yaml:"name" refers:"snapshot" doc:"The snapshot, which must be the latest."`
}

// CompactEtcd discards the cluster's past, so that a watch cannot resume from it.
type CompactEtcd struct{}

func (AwaitHit) Verb() string       { return "await-hit" }
func (Release) Verb() string        { return "release" }
func (Sleep) Verb() string          { return "sleep" }
func (StopAPIServer) Verb() string  { return "stop-apiserver" }
func (StartAPIServer) Verb() string { return "start-apiserver" }
func (SnapshotEtcd) Verb() string   { return "snapshot-etcd" }
func (RestoreEtcd) Verb() string    { return "restore-etcd" }
func (CompactEtcd) Verb() string    { return "compact-etcd" }
