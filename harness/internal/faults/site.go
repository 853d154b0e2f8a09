package faults

import (
	"net/http"
	"slices"

	"github.com/aftershock/aftershock/harness/step"
)

// An Aim is a set of sorts of site.
type Aim uint8

// The sorts of site. The first three are moments between two steps, and the others are operations of a program.
const (
	Node Aim = 1 << iota
	Link
	Cluster
	Request
	Event
	DiskOp

	Operation = Request | Event | DiskOp
)

// The sides of an operation.
const (
	before = "before"
	after  = "after"
)

// A Site is where a fault can go. A sweep reads its sites from a history, and a soak guesses them.
type Site struct {
	// On is its one sort, and Has what is there.
	On  Aim
	Has Need
	// Node is a node, an alias or a role, and Role its role. At a link they are the calling end.
	Node, Role string
	// Leader is the role's first alias, if it has any.
	Leader string
	// Link is set at a link, a request or an event. From is the calling node, or empty for all.
	Link, From string

	// One of these finds an operation again, and When is "before" or "after" it.
	Request step.RequestMatch
	Event   step.EventMatch
	Disk    step.DiskMatch
	When    string
	// Name is for the fault's trap.
	Name string
	// Namespace and Object are those of the operation in a sweep. In a soak Object may be one that the workload uses.
	Namespace, Object string

	// First is set unless the same step of the workload has led to such an operation before, and Last on the disk's
	// last operation. Only a sweep knows.
	First, Last bool
}

// trigger is nil at a moment.
func (s Site) trigger() *step.Trigger {
	switch s.On {
	case Request:
		return &step.Trigger{Name: s.Name, Request: &s.Request, When: s.When}
	case DiskOp:
		return &step.Trigger{Name: s.Name, Disk: &s.Disk, When: s.When}
	}
	return nil
}

func (s Site) release() step.Release { return step.Release{Name: s.Name} }

// reads and writes are true only of requests.
func (s Site) reads() bool {
	return slices.Contains([]string{"get", "list", "watch"}, s.Request.APIVerb) || s.Request.Method == http.MethodGet
}

func (s Site) writes() bool { return s.On == Request && !s.reads() }

func always(Site) bool     { return true }
func first(s Site) bool    { return s.First }
func isBefore(s Site) bool { return s.When == before }
