package faults

import (
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness/step"
)

// Default is the name, for --faults, of all the kinds that are used without it.
const Default = "default"

// A Place is a site that a suite and its target are known to have, before any run.
type Place struct {
	Site
	// Nodes are the names by which a step can mean one or all of the role's nodes. One that repeats is favoured.
	Nodes []string
	// Asks names the optional kinds that the role wants, and Supporting is the role's too.
	Asks       []string
	Supporting bool
	// Spared is what it has only for the kinds that it asks for.
	Spared Need
}

// For returns the site as a kind finds it.
func (p Place) For(k Kind) Site {
	if k.Among(p.Asks) {
		p.Has |= p.Spared
	}
	return p.Site
}

// Wanted reports whether a search uses the kind on a role, given the names of --faults and those that it asks for.
func (k Kind) Wanted(names, asks []string) bool {
	usual := len(names) == 0 || slices.Contains(names, Default)
	return k.Among(names) || usual && (!k.Optional || k.Among(asks))
}

// Names returns all that --faults accepts.
func Names() []string {
	names := []string{Default}
	for _, k := range Kinds() {
		names = append(names, k.Name, k.Verb, k.Group)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// A Choice is a kind with the guesses at which a soak can aim it.
type Choice struct {
	Kind
	Places []*Place
}

// Choose returns the kinds that are wanted and suit some of the places.
func Choose(places []Place, names []string) (choices []Choice) {
	var guesses []Place
	for _, p := range places {
		guesses = append(guesses, p.guesses()...)
	}
	for _, k := range Kinds() {
		if k.Among(names) { // Only a run can tell, so a soak takes the user's word.
			k.Needs &^= StaleReads
		}
		c := Choice{Kind: k}
		for i := range guesses {
			if p := &guesses[i]; k.Wanted(names, p.Asks) && k.Suits(p.For(k)) {
				c.Places = append(c.Places, p)
			}
		}
		if len(c.Places) > 0 {
			choices = append(choices, c)
		}
	}
	return choices
}

// guesses returns a place once for each sort of operation that any program may have there. Repeats are favoured.
func (p Place) guesses() (all []Place) {
	if p.Has&InCluster != 0 { // Informers list at any version, unless they are of client-go 0.35 or later.
		p.Has |= StaleReads
	}
	switch p.On {
	case DiskOp:
		for _, p.Disk.Op = range []string{"", "", "create", "create", "write", "write", "fsync", "rename", "fsync-dir"} {
			for _, p.When = range []string{before, after} {
				all = append(all, p)
			}
		}
	case Request:
		for _, p.Request = range p.requests() {
			p.Request.Link = p.Link
			// A reply that is held grows stale, and a write that has landed is the harder to do twice.
			for _, p.When = range []string{before, after, after} {
				all = append(all, p)
			}
		}
	case Event:
		p.Event.Link = p.Link
		fallthrough
	default:
		all = append(all, p)
	}
	return all
}

// ofWork matches the resources of a program's work. A trap on any would mostly be spent on the renewal of a lease.
const ofWork = "!" + Leases + ",events"

func (p Place) requests() (all []step.RequestMatch) {
	if p.Has&APIServer == 0 {
		return []step.RequestMatch{{}}
	}
	for _, verb := range strings.Fields("write write write write write create create update delete get list list") {
		all = append(all, step.RequestMatch{APIVerb: verb, Resource: ofWork})
	}
	if p.Has&Standby != 0 {
		all = append(all, step.RequestMatch{APIVerb: "write", Resource: Leases})
	}
	return all
}

// Work returns the indexes of those steps of a workload that give a system work. The others wait: their verbs are
// sleep, settle, or start with await. If all do, each counts as work.
func Work(verbs []string) (work []int) {
	var all []int
	for i, verb := range verbs {
		if all = append(all, i); verb != "sleep" && verb != "settle" && !strings.HasPrefix(verb, "await") {
			work = append(work, i)
		}
	}
	if work == nil {
		return all
	}
	return work
}
