package step

import (
	"errors"
	"time"
)

// A RequestMatch picks requests on a link. A field that is left out matches anything.
type RequestMatch struct {
	Link        string `yaml:"link" refers:"link" doc:"The link."`
	From        string `yaml:"from,omitempty" refers:"node" doc:"Only requests of this node. Each route counts its own matches."`
	APIVerb     string `yaml:"verb,omitempty" enum:"get,list,watch,create,update,patch,delete,write" doc:"The Kubernetes verb; write is any that changes something."`
	Resource    string `yaml:"resource,omitempty" doc:"The resource, in the plural, such as pods. \"!leases,events\" is any but those."`
	Subresource string `yaml:"subresource,omitempty" doc:"The subresource, such as status, or - for the object itself."`
	Namespace   string `yaml:"namespace,omitempty" doc:"The namespace."`
	Object      string `yaml:"object,omitempty" doc:"The object's name."`
	Method      string `yaml:"method,omitempty" doc:"The HTTP method."`
	Path        string `yaml:"path,omitempty" doc:"A glob for the URL's path, in which ** crosses slashes."`
	UserAgent   string `yaml:"user-agent,omitempty" doc:"The start of the client's User-Agent."`
	Nth         int    `yaml:"nth,omitempty" doc:"Which match to catch, counting from 1 and from this step."`
}

// An EventMatch picks watch events on a link. A field that is left out matches anything.
type EventMatch struct {
	Link      string `yaml:"link" refers:"link" doc:"The link."`
	From      string `yaml:"from,omitempty" refers:"node" doc:"Only watches of this node. Each route counts its own matches."`
	Type      string `yaml:"type,omitempty" enum:"ADDED,MODIFIED,DELETED,BOOKMARK" doc:"The type of event."`
	Resource  string `yaml:"resource,omitempty" doc:"The resource, in the plural, such as pods."`
	Namespace string `yaml:"namespace,omitempty" doc:"The namespace."`
	Object    string `yaml:"object,omitempty" doc:"The object's name."`
	Nth       int    `yaml:"nth,omitempty" doc:"Which match to catch, counting from 1 and from this step."`
}

// HoldRequest holds a request, or its reply, until it is released.
type HoldRequest struct {
	Name         string `yaml:"name" names:"trap" doc:"A name for await-hit and release to use."`
	RequestMatch `yaml:",inline"`
	When         string `yaml:"when,omitempty" enum:"before,after" doc:"Before it takes effect (the default), or after, with only the reply held."`
}

// FailRequest answers a request with an error, and does not pass it on.
type FailRequest struct {
	Name         string `yaml:"name,omitempty" names:"trap" doc:"A name for await-hit and release to use."`
	RequestMatch `yaml:",inline"`
	Status       int           `yaml:"status" min:"400" max:"599" doc:"The HTTP status."`
	Times        int           `yaml:"times,omitempty" doc:"How many matches in a row fail; one if left out."`
	RetryAfter   time.Duration `yaml:"retry-after,omitempty" max:"1m" doc:"Send this as Retry-After. client-go then tries again unseen."`
}

// Validate rejects a delay that the header cannot state.
func (f FailRequest) Validate() error {
	if f.RetryAfter%time.Second != 0 {
		return errors.New("retry-after counts whole seconds; give one such as 1s")
	}
	return f.RequestMatch.Validate()
}

// DropReply lets a request take effect and loses its reply.
type DropReply struct {
	Name         string `yaml:"name,omitempty" names:"trap" doc:"A name for await-hit and release to use."`
	RequestMatch `yaml:",inline"`
}

// Conflict lets another client write an object just before an update of it lands, so that the API server refuses
// that with 409. The object's content stays the same.
type Conflict struct {
	Name         string `yaml:"name,omitempty" names:"trap" doc:"A name for await-hit and release to use."`
	RequestMatch `yaml:",inline"`
}

// Validate rejects a verb whose request holds no version.
func (c Conflict) Validate() error {
	if c.APIVerb != "" && c.APIVerb != "update" && c.APIVerb != "patch" {
		return errors.New("only an update or a patch can conflict; give one of those as verb, or leave it out for update")
	}
	return c.RequestMatch.Validate()
}

// HoldEvent holds a watch event, and those behind it, until it is released.
type HoldEvent struct {
	Name       string `yaml:"name" names:"trap" doc:"A name for await-hit and release to use."`
	EventMatch `yaml:",inline"`
	For        time.Duration `yaml:"for,omitempty" max:"1m" doc:"Let go this long after the catch; await-hit waits for that."`
}

// EndWatch ends open watches with 410 Gone, so that their clients must list
// again. Events that are held on them are lost.
type EndWatch struct {
	Link     string `yaml:"link" refers:"link" doc:"The link."`
	From     string `yaml:"from,omitempty" refers:"node" doc:"Only watches of this node."`
	Resource string `yaml:"resource,omitempty" doc:"Only watches of this resource."`
}

func (HoldRequest) Verb() string { return "hold-request" }
func (FailRequest) Verb() string { return "fail-request" }
func (DropReply) Verb() string   { return "drop-reply" }
func (Conflict) Verb() string    { return "conflict" }
func (HoldEvent) Verb() string   { return "hold-event" }
func (EndWatch) Verb() string    { return "end-watch" }
