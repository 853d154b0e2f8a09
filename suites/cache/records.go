package cache

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

// An object is one version of a Kubernetes object, reduced to what the invariants compare.
type object struct {
	Name    string `json:"name"`
	UID     string `json:"uid"`
	Version uint64 `json:"version"`
	// Digest covers the labels, annotations and data. A cache may fairly encode the rest in its own way.
	Digest string `json:"digest"`
	// Asked is when the suite asked for the last change of it, before which no one can have had this version.
	Asked time.Duration `json:"asked,omitempty"`
}

// A scope is what one client asks of the cache: a resource or, with Name, one object of it.
type scope struct {
	Client   string `json:"client"`
	Resource string `json:"resource"`
	Name     string `json:"name,omitempty"`
}

func (s scope) String() string {
	if s.Name == "" {
		return fmt.Sprintf("%s's %s", s.Client, s.Resource)
	}
	return fmt.Sprintf("%s's %s %q", s.Client, strings.TrimSuffix(s.Resource, "s"), s.Name)
}

func (s scope) named(name string) scope { return scope{s.Client, s.Resource, name} }

func (s scope) covers(one scope) bool { return s == one || s == one.named("") }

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
	verbPatch  = "patch"
	verbDryRun = "dry run"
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
	// Stage is set for the audit's reads, and Informer for an informer's lists.
	Stage    string `json:"stage,omitempty"`
	Informer bool   `json:"informer,omitempty"`
	// Status is 0 when no answer came.
	Status int    `json:"status"`
	Error  string `json:"error,omitempty"`
	// Ignored is set when no answer came though no fault was in the way.
	Ignored bool `json:"ignored,omitempty"`
	// Garbled is set when a success came with a body that is not what was asked for.
	Garbled bool     `json:"garbled,omitempty"`
	Objects []object `json:"objects,omitempty"`
	// Version is that of a list as a whole.
	Version uint64 `json:"version,omitempty"`
	// Paged is set for a list that came in several pages, and Streamed for one that came as watch events.
	Paged    bool `json:"paged,omitempty"`
	Streamed bool `json:"streamed,omitempty"`
}

func (reply) Kind() string { return "cache.reply" }

func (r reply) ok() bool { return r.Status == http.StatusOK && !r.Garbled }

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
	// Opened is when its watch began.
	Opened time.Duration `json:"opened"`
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
