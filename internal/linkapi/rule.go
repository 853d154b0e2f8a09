package linkapi

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/internal/glob"
)

// Verb is a Kubernetes verb.
type Verb string

// The verbs. A streamed list (a watch with sendInitialEvents) is recorded as
// Watch and matches both List and Watch. Deleting a collection is a Delete with no name.
const (
	Get    Verb = "get"
	List   Verb = "list"
	Watch  Verb = "watch"
	Create Verb = "create"
	Update Verb = "update"
	Patch  Verb = "patch"
	Delete Verb = "delete"
	// Write is for matching only: any POST, PUT, PATCH or DELETE that is not a dry run.
	Write Verb = "write"
)

// NoSubresource, as Match.Subresource, matches only requests for the object itself.
const NoSubresource = "-"

// AnyResource, as Match.Resource, matches every request for a resource, and so not discovery.
const AnyResource = "*"

// Match selects requests or watch events. Every field that is set must fit.
type Match struct {
	Verb Verb `json:"verb,omitempty"`
	// Resource is a plural, alone or with its group: "nodes", "deployments.apps".
	Resource    string `json:"resource,omitempty"`
	Subresource string `json:"subresource,omitempty"`
	// Namespace and Name are the object's in a rule on watch events, and otherwise the request's.
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	Method    string `json:"method,omitempty"`
	// Path is a pattern of package glob, without the query.
	Path string `json:"path,omitempty"`
	// UserAgent is a prefix of the User-Agent header.
	UserAgent string `json:"userAgent,omitempty"`
	// EventType is ADDED, MODIFIED, DELETED, BOOKMARK or ERROR. Empty means the first three.
	EventType string `json:"eventType,omitempty"`
}

// Validate reports a field that could never match.
func (m Match) Validate() error {
	if !slices.Contains([]Verb{"", Get, List, Watch, Create, Update, Patch, Delete, Write}, m.Verb) {
		return fmt.Errorf("unknown verb %q; use get, list, watch, create, update, patch, delete or write", m.Verb)
	}
	if !slices.Contains([]string{"", "ADDED", "MODIFIED", "DELETED", "BOOKMARK", "ERROR"}, m.EventType) {
		return fmt.Errorf("unknown event type %q; use ADDED, MODIFIED, DELETED, BOOKMARK or ERROR", m.EventType)
	}
	if m.Resource != strings.ToLower(m.Resource) || strings.Contains(m.Resource, "/") {
		return fmt.Errorf("resource %q must be a plural in lower case, such as nodes, with any subresource given apart", m.Resource)
	}
	if !glob.Valid(m.Path) || (m.Path != "" && m.Path[0] != '/') {
		return fmt.Errorf("path %q is not a pattern such as /devices/*/config", m.Path)
	}
	return nil
}

// Action is what a rule does to the request or event that it catches.
type Action string

// The actions. For a write, HoldReply and DropReply count only those that were Accepted, dry runs among them.
const (
	// HoldRequest keeps a request from the upstream. A write stays held even if its client goes away.
	HoldRequest Action = "hold-request"
	// Fail answers with Rule.Status, and the upstream never sees the request.
	Fail Action = "fail"
	// HoldReply keeps the reply from the client, once the request has taken effect.
	HoldReply Action = "hold-reply"
	// DropReply lets the request take effect, then breaks its stream.
	DropReply Action = "drop-reply"
	// HoldEvent keeps a watch event, and with it all later ones of that watch, from the client.
	HoldEvent Action = "hold-event"
	// DropEvent removes a watch event, and the watch goes on.
	DropEvent Action = "drop-event"
	// FreezeView serves the state at Rule.Version to each read that accepts it, and holds the later events of a watch
	// that starts no later. It fires only when it hides a change, which is then the event's Object.
	FreezeView Action = "freeze-view"
)

// Accepted reports whether a write was answered with success. The status is 0 if no reply came.
func Accepted(status int) bool { return status != 0 && status < http.StatusBadRequest }

// Holds reports whether what the action catches waits for a release.
func (a Action) Holds() bool { return a == HoldRequest || a == HoldReply || a == HoldEvent }

// OnEvents reports whether the action applies to watch events and not to requests.
func (a Action) OnEvents() bool { return a == HoldEvent || a == DropEvent }

// Rule is a fault on the requests of a link that has a request layer.
type Rule struct {
	// ID is chosen by the caller and is unique in the proxy until the rule is removed.
	ID     string `json:"id"`
	Link   string `json:"link"`
	Match  Match  `json:"match"`
	Action Action `json:"action"`
	// Nth is the first match to fire on, counting from 1 when the rule is added. Zero means 1.
	Nth int `json:"nth,omitempty"`
	// Times is how often the rule fires. Zero means until it is removed.
	Times int `json:"times,omitempty"`
	// Status, from 400 to 599, is the answer of Fail.
	Status int `json:"status,omitempty"`
	// RetryAfterSeconds adds a Retry-After header to the answer of Fail.
	RetryAfterSeconds int `json:"retryAfterSeconds,omitempty"`
	// Version is the resource version at which FreezeView stands.
	Version uint64 `json:"version,omitempty"`
	// After makes FreezeView wait for the Nth such event that is later than Version, and stand at that.
	After *Match `json:"after,omitempty"`
	// View names the FreezeViews, of several links, that all freeze when one of them sees its event.
	View string `json:"view,omitempty"`
}

// Validate reports a rule that could not work as written.
func (r Rule) Validate() error {
	switch {
	case r.ID == "":
		return errors.New("a rule needs an id")
	case !slices.Contains([]Action{HoldRequest, Fail, HoldReply, DropReply, HoldEvent, DropEvent, FreezeView}, r.Action):
		return fmt.Errorf("unknown action %q", r.Action)
	case (r.Action == FreezeView) != (r.Version != 0), r.Action != FreezeView && r.After != nil:
		return errors.New("freeze-view needs a version, and no other action takes one, or an event to wait for")
	case r.After != nil && r.After.Validate() != nil:
		return r.After.Validate()
	case r.Nth < 0 || r.Times < 0 || r.RetryAfterSeconds < 0:
		return errors.New("nth, times and the retry delay cannot be negative")
	case r.Action == Fail && (r.Status < 400 || r.Status > 599):
		return fmt.Errorf("fail needs a status from 400 to 599, not %d", r.Status)
	case r.Action != Fail && (r.Status != 0 || r.RetryAfterSeconds != 0):
		return fmt.Errorf("%s takes no status or retry delay; those are for fail", r.Action)
	case !r.Action.OnEvents() && r.Match.EventType != "":
		return fmt.Errorf("%s takes no event type; use hold-event or drop-event", r.Action)
	case r.Action.OnEvents() && !slices.Contains([]Verb{"", List, Watch}, r.Match.Verb):
		return fmt.Errorf("a %s has no watch events; leave the verb out", r.Match.Verb)
	}
	return r.Match.Validate()
}

// Outcome says what becomes of whatever a rule holds.
type Outcome string

// The outcomes.
const (
	// Proceed sends it on.
	Proceed Outcome = "proceed"
	// Abort discards it and breaks its stream, so that the client sees an error.
	Abort Outcome = "abort"
)
