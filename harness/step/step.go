// Package step holds the steps that every suite has: faults of links, requests,
// nodes, disks and the control plane, and the waits between them.
//
// Where a step takes a node, it accepts a node's name, a role (all its
// replicas) or one of the suite's aliases.
package step

import "time"

// A Step is one verb with typed arguments: a struct, used by value.
//
// Its fields are strings, integers, booleans, time.Durations, slices and
// string-keyed maps of these, structs or pointers to structs, and Objects. Tags
// describe them to the reader, the schema and the reference:
//
//	yaml:"name"            a required argument; yaml:"name,omitempty" an optional one; yaml:",inline" embeds
//	doc:"A sentence."      what it means
//	enum:"a,b"             the values allowed
//	min:"1" max:"9"        the bounds of a number; without min, one may not be negative
//	names:"app"            its value names a thing of that kind for later steps
//	replaces:"app"         as names, and it ends every earlier thing of that kind
//	refers:"app"           its value must be a thing of that kind: one that the suite has
//	                       ("node", "link") or that an earlier step named
//	ends:"hold"            as refers, and later steps can no longer refer to it
//
// A step with a method Validate() error is asked too; the error should give the remedy.
type Step interface {
	// Verb is the step's name in a fixture. It must not depend on the value.
	Verb() string
}

// An Object is a Kubernetes manifest, or a part of one, as JSON would decode it.
type Object map[string]any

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
