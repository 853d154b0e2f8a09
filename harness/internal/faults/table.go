// Package faults is the table of the built-in steps: what each needs and does, and the ways in which a search uses it.
// A new fault is one row here and its mechanism in the world.
package faults

import (
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/step"
)

// Table has a row for each built-in step, in the order in which they are listed.
var Table = slices.Concat(
	linkRows, requestRows, viewRows, nodeRows, diskRows, clockRows, waitRows, clusterRows, driftRows,
)

// A Row is one verb. That of a step which only waits, or ends a fault, has no effects and no kinds.
type Row struct {
	Step    scenario.Step
	Doc     string
	Needs   Need
	Effects step.Effect
	Kinds   []Kind
}

// A Need is a set of things that a place must have.
type Need uint8

// The needs.
const (
	// Disk is a faulty disk on the node.
	Disk Need = 1 << iota
	// HTTP is a link that reads its requests.
	HTTP
	// APIServer is a cluster, which a link must lead to.
	APIServer
	// Standby is a second node of the role, and an alias for the one that leads.
	Standby
	// StaleReads is a program that was seen to read at any version as it started.
	StaleReads
	// InCluster is a role that runs as a pod would.
	InCluster
)

// A Kind is one way in which a search uses a step.
type Kind struct {
	// Name is what --faults calls it. It is the verb unless it is set.
	Name string
	// Doc says how it differs from the verb's other kinds, if it has a name of its own.
	Doc string
	// Optional is set unless every correct program must survive it. It is then used only if --faults or a role asks
	// for it, by its name or its Group.
	Optional bool
	Group    string
	// Weight is its share of a soak's runs. Most are from 1 to 9.
	Weight int
	// On and Needs, with the row's, say which sites it can aim at. Fits, if set, narrows them.
	On    Aim
	Needs Need
	Fits  func(Site) bool
	// Swept picks those of the sites that a sweep tries unasked. With none, it is swept only if --faults names it.
	Swept func(Site) bool
	// Unless are effects under which a soak does not draw it.
	Unless step.Effect
	// Make returns its steps for a site. It takes all its choices from r.
	Make func(s Site, r *rand.Rand) Fault

	// Kinds fills in the row's Verb, and adds its Effects.
	Verb    string
	Effects step.Effect
}

// A Fault is the steps of one use of a Kind. None may be a sleep, which counts as a part of the workload.
type Fault struct {
	// Begin injects it. At an operation it sets a trap with the site's name, whose catch is then waited for.
	Begin scenario.Step
	// Then follow at once, or after the catch.
	Then []scenario.Step
	// End follow some work later. A fault with none is over when it has bitten.
	End []scenario.Step
	// Late puts End after all the work, with no wait for a catch before it. Begin may then be nil.
	Late bool
}

func once(begin scenario.Step) Fault { return Fault{Begin: begin} }

func until(begin scenario.Step, end ...scenario.Step) Fault { return Fault{Begin: begin, End: end} }

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

var waitRows = []Row{
	{
		Step: step.AwaitHit{},
		Doc: "Waits until a named fault has caught an operation and, if it is an armed fault of a node, " +
			"has been carried out.",
	},
	{Step: step.Release{}, Doc: "Lets go of what a named fault holds, and stops it from catching more."},
	{Step: step.Sleep{}, Doc: "Lets time pass. It is only for scenarios in which the duration is the point."},
}

// RowOf returns the row of a verb, which is empty unless that is built in.
func RowOf(verb string) Row {
	for i := range Table {
		if Table[i].Step.Verb() == verb {
			return Table[i]
		}
	}
	return Row{}
}

// Has reports whether a fault has any of the effects.
func Has(f history.Span, effects step.Effect) bool {
	return RowOf(f.Verb).Effects&effects != 0 || f.StaysDown && effects&step.Freezes != 0
}

// TriggerOf returns the trigger of an armed fault, or nil for any other step.
func TriggerOf(s scenario.Step) *step.Trigger {
	if RowOf(s.Verb()).Effects == 0 {
		return nil
	}
	field := reflect.ValueOf(s).FieldByName("At")
	if !field.IsValid() {
		return nil
	}
	at, _ := field.Interface().(*step.Trigger)
	return at
}

// NeedsOf returns what a step needs of the node or link that it names.
func NeedsOf(s scenario.Step) Need {
	needs := RowOf(s.Verb()).Needs
	if at := TriggerOf(s); at != nil && at.Disk != nil {
		needs |= Disk
	} else if at != nil {
		needs |= HTTP
	}
	return needs
}
