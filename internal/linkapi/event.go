package linkapi

import (
	"time"

	"github.com/aftershock/aftershock/internal/journal"
)

// EventKind tells the events apart.
type EventKind string

// The kinds of event.
const (
	// RequestSeen is sent when a request ends, or when a watch or an upgraded connection starts.
	RequestSeen EventKind = "request"
	// EventSeen is sent for a change that a watch carries, if the layer records those. Object is that change.
	EventSeen EventKind = "event"
	// RuleFired is sent each time a rule acts. For a hold, the catch is then waiting to be released.
	RuleFired EventKind = "rule"
	// ViewFrozen is sent when the event for which a FreezeView waits has come. Object is that event.
	ViewFrozen EventKind = "frozen"
)

// Event is one entry in the proxy's record, which is ordered over all links.
type Event struct {
	// Seq counts from 1, with no gap.
	Seq uint64 `json:"seq"`
	// Time is by the proxy's clock.
	Time    time.Time `json:"time"`
	Kind    EventKind `json:"kind"`
	Link    string    `json:"link"`
	Request Request   `json:"request"`
	// Rule and Action are set for RuleFired, and Object too if the rule caught a watch event.
	Rule   string      `json:"rule,omitempty"`
	Action Action      `json:"action,omitempty"`
	Object *WatchEvent `json:"object,omitempty"`
}

// Request describes an HTTP request. It never holds a credential, a body or the query.
type Request struct {
	// ID is the same in all events about one request on a link.
	ID        uint64 `json:"id"`
	Method    string `json:"method"`
	Path      string `json:"path"`
	UserAgent string `json:"userAgent,omitempty"`

	// Verb and the fields below it are set only for a path that names a Kubernetes resource.
	Verb        Verb   `json:"verb,omitempty"`
	Group       string `json:"group,omitempty"`
	Resource    string `json:"resource,omitempty"`
	Subresource string `json:"subresource,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
	// Name comes from the path, a selector on metadata.name, or the body of a create.
	Name         string `json:"name,omitempty"`
	StreamedList bool   `json:"streamedList,omitempty"`
	DryRun       bool   `json:"dryRun,omitempty"`
	// AnyVersion is set for a read that accepts any state, however old.
	AnyVersion bool `json:"anyVersion,omitempty"`
	// ResourceVersion is that of the object in the reply to a write.
	ResourceVersion string `json:"resourceVersion,omitempty"`

	// Status is the upstream's, even if the reply was then dropped, or that of an answer which
	// the link made up. It is 0 when there is none (yet); a watch refused as expired has 410.
	Status int `json:"status,omitempty"`
	// Error says why the client got no whole reply.
	Error string `json:"error,omitempty"`
	// Duration is the time from the request's arrival to the event.
	Duration time.Duration `json:"duration"`
}

// WatchEvent describes one event of a Kubernetes watch.
type WatchEvent struct {
	Type            string `json:"type"`
	Namespace       string `json:"namespace,omitempty"`
	Name            string `json:"name,omitempty"`
	ResourceVersion string `json:"resourceVersion,omitempty"`
}

// Journal holds events in order.
type Journal = journal.Journal[Event]

// Stamped implements journal.Event.
func (e Event) Stamped(seq uint64, at time.Time) Event {
	e.Seq, e.Time = seq, at
	return e
}
