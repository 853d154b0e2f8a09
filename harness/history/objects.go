package history

import (
	"encoding/json"
	"fmt"
	"strings"
)

// The records of this file say what the cluster held, for the invariants of a target file. A resource is a plural
// with its group, as in deployments.apps. A revision is a resource version: it orders the changes of all resources
// as they took effect, which the order of the records does not.

// A Listing is all the objects of a resource. The Changes of that resource follow it with no gap, up to its next
// Listing.
type Listing struct {
	Resource string            `json:"resource"`
	Revision int64             `json:"revision"`
	Objects  []json.RawMessage `json:"objects,omitempty"`
}

// Kind implements Record.
func (Listing) Kind() string { return "listing" }

func (l Listing) String() string {
	return fmt.Sprintf("%d %s at revision %d", len(l.Objects), l.Resource, l.Revision)
}

// A Change is a new version of an object, or its last if it is gone.
type Change struct {
	Resource string `json:"resource"`
	// Name is NAMESPACE/NAME, or the name alone.
	Name     string          `json:"name"`
	Revision int64           `json:"revision"`
	Gone     bool            `json:"gone,omitempty"`
	Object   json.RawMessage `json:"object"`
}

// Kind implements Record.
func (Change) Kind() string { return "change" }

func (c Change) String() string {
	if c.Gone {
		return fmt.Sprintf("%s %s went at revision %d", c.Resource, c.Name, c.Revision)
	}
	return fmt.Sprintf("%s %s was written at revision %d", c.Resource, c.Name, c.Revision)
}

// A Checkpoint says that no Change of some resources is missing up to a revision.
type Checkpoint struct {
	Resources []string `json:"resources"`
	Revision  int64    `json:"revision"`
	// Quiet is set if the system had come to rest there.
	Quiet bool `json:"quiet,omitempty"`
}

// Kind implements Record.
func (Checkpoint) Kind() string { return "checkpoint" }

func (c Checkpoint) String() string {
	if c.Quiet {
		return fmt.Sprintf("quiet at revision %d", c.Revision)
	}
	return fmt.Sprintf("recorded up to revision %d: %s", c.Revision, strings.Join(c.Resources, ", "))
}
