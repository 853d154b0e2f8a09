package cache

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// An edition says that the history has what some checks need, such as each watch's position. One without it was
// recorded by an earlier release, and is judged without those checks.
type edition struct{}

func (edition) Kind() string   { return "cache.edition" }
func (edition) String() string { return "recording what each request asks for" }

// A truth is a version that the API server held, or the deletion of an object, as seen by a route with no faults.
type truth struct {
	Resource string `json:"resource"`
	Object   object `json:"object"`
	Deleted  bool   `json:"deleted,omitempty"`
}

func (truth) Kind() string { return "cache.truth" }

func (t truth) String() string {
	verb := "holds"
	if t.Deleted {
		verb = "deleted"
	}
	return fmt.Sprintf("the API server %s %s/%s at resourceVersion %d", verb, t.Resource, t.Object.Name, t.Object.Version)
}

// A gap is a range of versions in which the API server may have held more than the history shows.
type gap struct {
	Resource string `json:"resource"`
	After    uint64 `json:"after"`
	UpTo     uint64 `json:"upTo"`
}

func (gap) Kind() string { return "cache.gap" }

func (g gap) String() string {
	return fmt.Sprintf("following %s on the API server from resourceVersion %d", g.Resource, g.UpTo)
}

// A refusal is a change that the API server did not make, or may not have.
type refusal struct {
	Error string `json:"error"`
}

func (refusal) Kind() string     { return "cache.refusal" }
func (r refusal) String() string { return "the change failed: " + r.Error }

// A listing marks the start of a list. The cache may store it even if the client never gets the reply.
type listing struct {
	Scope scope `json:"scope"`
}

func (listing) Kind() string     { return "cache.listing" }
func (l listing) String() string { return "asking for " + l.Scope.String() }

// The verbs of a reply.
const (
	verbGet    = "get"
	verbList   = "list"
	verbCreate = "create"
	verbUpdate = "update"
	verbPatch  = "patch"
	verbDelete = "delete"
	verbDryRun = "dry run"
)

// What a read may ask of the version of its answer, if not that it be the latest.
const (
	matchAny      = "any"
	matchNotOlder = "not-older"
	matchExact    = "exact"
)

// The stages of the audit's reads.
const (
	beforeRestart = "before the restart"
	afterRestart  = "after the restart"
)

// A reply is the outcome of one call through the cache. All the pages of a list make one.
type reply struct {
	Scope scope         `json:"scope"`
	Verb  string        `json:"verb"`
	Began time.Duration `json:"began"`
	// Match and Wanted are what a read asked of the version. Sent is the value that a write gave its object.
	Match  string        `json:"match,omitempty"`
	Wanted uint64        `json:"wanted,omitempty"`
	Sent   time.Duration `json:"sent,omitempty"`
	// Stage is set for the audit's reads, and Informer for an informer's lists.
	Stage    string `json:"stage,omitempty"`
	Informer bool   `json:"informer,omitempty"`
	// Status is 0 when no answer came.
	Status int    `json:"status"`
	Error  string `json:"error,omitempty"`
	// Ignored is set when no answer came though no fault was in the way.
	Ignored bool `json:"ignored,omitempty"`
	// Garbled is set when a success came with a body that cannot be read, and Foreign when that is of another kind.
	Garbled bool     `json:"garbled,omitempty"`
	Foreign bool     `json:"foreign,omitempty"`
	Objects []object `json:"objects,omitempty"`
	// Gone is set when a deletion's answer says that the object is no more.
	Gone bool `json:"gone,omitempty"`
	// Version is that of a list as a whole.
	Version uint64 `json:"version,omitempty"`
	// Paged is set for a list that came in several pages, and Streamed for one that came as watch events.
	Paged    bool `json:"paged,omitempty"`
	Streamed bool `json:"streamed,omitempty"`
	// Abandoned is set when the client did not ask for a list's last page.
	Abandoned bool `json:"abandoned,omitempty"`
}

func (reply) Kind() string { return "cache.reply" }

func succeeded(status int) bool { return http.StatusOK <= status && status <= http.StatusAccepted }

func (r reply) ok() bool { return succeeded(r.Status) && !r.Garbled && !r.Foreign }

// wholeList reports whether it claims to be all that its scope selects.
func (r reply) wholeList() bool { return r.Verb == verbList && r.ok() && !r.Abandoned }

// feigned reports whether it acknowledges a write with an object that does not show it stored.
func (r reply) feigned() bool {
	return r.Sent != 0 && r.ok() && (r.Objects[0].Asked != r.Sent || r.Objects[0].Version == 0)
}

func (r reply) find(name string) (object, bool) {
	for _, o := range r.Objects {
		if o.Name == name {
			return o, true
		}
	}
	return object{}, false
}

func (r reply) String() string {
	call := strings.TrimSpace(fmt.Sprintf("%s of %s %s", r.Verb, r.Scope, r.Stage))
	switch {
	case r.Status == 0:
		return fmt.Sprintf("%s: no answer: %s", call, r.Error)
	case !r.ok():
		return fmt.Sprintf("%s: %d %s", call, r.Status, r.Error)
	case r.Verb == verbDelete || r.Verb == verbDryRun && len(r.Objects) == 0:
		return call + ": accepted"
	case len(r.Objects) == 0:
		return call + ": empty"
	case r.Verb != verbList:
		return fmt.Sprintf("%s: resourceVersion %d", call, r.Objects[0].Version)
	}
	items := make([]string, len(r.Objects))
	for i, o := range r.Objects {
		items[i] = fmt.Sprintf("%s at %d", o.Name, o.Version)
	}
	return call + ": " + strings.Join(items, ", ")
}

// An event is a watch event that the cache delivered. Its scope names the object.
type event struct {
	Scope  scope  `json:"scope"`
	Type   string `json:"type"`
	Object object `json:"object"`
	// Watch is what its watch asked for, and Opened when that began.
	Watch  scope         `json:"watch,omitzero"`
	Opened time.Duration `json:"opened"`
	// After is the version up to which the watch had told of every change, or 0 while it sends the initial state.
	After uint64 `json:"after,omitempty"`
}

func (event) Kind() string { return "cache.event" }

func (e event) String() string {
	return fmt.Sprintf("watch event %s for %s: resourceVersion %d", e.Type, e.Scope, e.Object.Version)
}

// A quiet says that the cache has had its settling time, unhindered, for all that it delivered up to Since.
type quiet struct {
	Since time.Duration `json:"since"`
}

func (quiet) Kind() string   { return "cache.quiet" }
func (quiet) String() string { return "the cache is quiet" }

// A lag says that the cache was found to need more than its settling time, so that no quiet of the run was one.
type lag struct{}

func (lag) Kind() string { return "cache.lag" }
func (lag) String() string {
	return "the cache may store what it delivers later than its settling time"
}

// A noticed says that the cache answered the target's probe as it does when offline.
type noticed struct{}

func (noticed) Kind() string   { return "cache.offline" }
func (noticed) String() string { return "the cache has noticed that it is offline" }

// A startup is how an informer fared that was started while the cache was offline and could answer its list.
type startup struct {
	Scope     scope `json:"scope"`
	Streaming bool  `json:"streaming,omitempty"`
	Synced    bool  `json:"synced"`
	// Lists counts the plain lists that the cache answered meanwhile.
	Lists int           `json:"lists"`
	Began time.Duration `json:"began"`
}

func (startup) Kind() string { return "cache.startup" }

func (s startup) String() string {
	text := "the informer of " + s.Scope.String()
	if s.Streaming {
		text += ", which streams its list,"
	}
	if s.Synced {
		return text + " synced offline"
	}
	return fmt.Sprintf("%s did not sync while the cache answered %d plain lists", text, s.Lists)
}

// A comparison is where an informer stood against the API server, once it had had its time to catch up.
type comparison struct {
	Scope scope `json:"scope"`
	// Difference is empty if they were equal.
	Difference string `json:"difference,omitempty"`
}

func (comparison) Kind() string { return "cache.comparison" }

func (c comparison) String() string {
	if c.Difference == "" {
		return fmt.Sprintf("the informer of %s equals the API server", c.Scope)
	}
	return fmt.Sprintf("the informer of %s %s", c.Scope, c.Difference)
}

// A check is how an online read of the latest version compared with the API server, at the last of its tries.
type check struct {
	comparison
	Verb string `json:"verb"`
}

func (check) Kind() string { return "cache.check" }

func (c check) String() string {
	return fmt.Sprintf("the online %s of %s %s", c.Verb, c.Scope, cmp.Or(c.Difference, "equals the API server"))
}
