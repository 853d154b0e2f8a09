// Package harness runs real components in containers, breaks their links, disks
// and power, and judges what a client could see.
//
// A [Suite] describes a kind of system. [Run] runs one scenario of it inside a Go
// test, and [Main] hands suites to the command line.
//
// The types that a suite is written with are defined, with their fields and methods, in three packages, and have
// the same names here:
//
//   - [suite] has the description of a system, and the world in which its driver works.
//   - [step] has the faults and waits that every suite shares.
//   - [history] has what happened in a run, and the invariants that read it.
package harness

import (
	"context"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/faults"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/harness/suite"
)

type (
	// A Suite is a kind of system: its roles and links, the steps that it adds, its
	// invariants, its reference target and its workload. See [suite.Suite].
	Suite = suite.Suite
	// A Role is a part of the system, which a target fills with an image. See [suite.Role].
	Role = suite.Role
	// A Link lets the nodes of one role call those of another, or the API server. See [suite.Link].
	Link = suite.Link
	// A Driver carries out a suite's steps in one run, and audits the end. See [suite.Driver].
	Driver = suite.Driver
	// A Resolver is a Driver that knows which node an alias, such as "leader", stands for. See [suite.Resolver].
	Resolver = suite.Resolver
	// A Waiter is a Driver that has something to do while an await-hit waits. See [suite.Waiter].
	Waiter = suite.Waiter
	// A StepKind is a verb with the code that carries it out. [Define] makes one.
	StepKind = suite.StepKind
	// A Point is one run of a sweep: a fixture with a fault put in. See [suite.Point].
	Point = suite.Point

	// A World is one running instance of a suite, as its Driver sees it. See [suite.World].
	World = suite.World
	// A Node is one container of a World. See [suite.Node].
	Node = suite.Node
	// A Process runs in a Node. See [suite.Process].
	Process = suite.Process
	// A File is an entry under a directory of a Node. See [suite.File].
	File = suite.File

	// A Step is one verb with typed arguments: a struct whose tags spell them for fixtures. See [step.Step].
	Step = step.Step
	// An Object is a Kubernetes manifest, or a part of one, as the argument of a step. See [step.Object].
	Object = step.Object

	// An Invariant is a named, pure function of a history. See [history.Invariant].
	Invariant = history.Invariant
	// A Judgement is what one Invariant makes of one history. See [history.Judgement].
	Judgement = history.Judgement
	// A Violation is one way in which an Invariant was broken, with its proof. See [history.Violation].
	Violation = history.Violation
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
	var zero S
	return StepKind{Zero: zero, Doc: doc, Do: func(d Driver, ctx context.Context, s Step) error {
		return run(d.(D), ctx, s.(S))
	}}
}
