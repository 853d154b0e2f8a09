// Package harness runs real components in containers, breaks their links, disks
// and power, and judges what a client could see.
//
// A [Suite] describes a kind of system. [Run] runs one scenario of it inside a Go
// test, and [Main] hands suites to the command line. Package step has the faults
// that every suite shares, and package history what an [Invariant] reads.
package harness

import (
	"context"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/faults"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/suite"
	"github.com/aftershock/aftershock/harness/step"
)

type (
	// A Suite is a kind of system: its roles and links, the steps that it adds, its
	// invariants, its reference target and its workload.
	Suite = suite.Suite
	// A Role is a part of the system, which a target fills with an image.
	Role = suite.Role
	// A Link lets the nodes of one role call those of another, or the API server.
	Link = suite.Link
	// A Driver carries out a suite's steps in one run, and audits the end.
	Driver = suite.Driver
	// A Resolver is a Driver that knows which node an alias, such as "leader", stands for.
	Resolver = suite.Resolver
	// A Step is one verb with typed arguments: a struct whose tags spell them for fixtures.
	Step = scenario.Step
	// A StepKind is a verb with the code that carries it out. Define makes one.
	StepKind = suite.StepKind
	// An Object is a Kubernetes manifest, or a part of one, as the argument of a step.
	Object = scenario.Object
	// A Point is one run of a sweep: a fixture with a fault put in.
	Point = suite.Point

	// A World is one running instance of a suite, as its Driver sees it.
	World = suite.World
	// A Node is one container of a World.
	Node = suite.Node
	// A Process runs in a Node.
	Process = suite.Process
	// A File is an entry under a directory of a Node.
	File = suite.File

	// An Invariant is a named, pure function of a history.
	Invariant = judge.Invariant
	// A Judgement is what one Invariant makes of one history.
	Judgement = judge.Judgement
	// A Violation is one way in which an Invariant was broken, with its proof.
	Violation = judge.Violation
)

// APIServer is the To of a Link that leads to the cluster.
const APIServer = suite.APIServer

// ErrUnmet is wrapped by the error of a wait that ran out. When a step returns
// it, the run is still healed and audited.
var ErrUnmet = suite.ErrUnmet

// Has reports whether a fault has any of the effects, as in Has(f, step.Kills|step.Freezes).
func Has(f history.Span, effects step.Effect) bool { return faults.Has(f, effects) }

// Define pairs a type of step with the method of a driver that carries it out:
//
//	harness.Define("Adds an app to the desired config.", (*driver).deployApp)
func Define[D Driver, S Step](doc string, run func(D, context.Context, S) error) StepKind {
	return suite.Define(doc, run)
}
