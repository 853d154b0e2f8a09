package step

import "time"

// FreezeView answers each read that accepts an old version as an API server would whose watch cache has stopped.
// Consistent reads and open watches go on. When it ends, the watches that began meanwhile get what they have missed.
type FreezeView struct {
	Name       string        `yaml:"name" names:"trap" doc:"A name for await-hit and release to use."`
	Link       string        `yaml:"link" refers:"link" doc:"The link to the API server."`
	Resource   string        `yaml:"resource,omitempty" doc:"Only reads of this resource."`
	AfterEvent *ViewEvent    `yaml:"after-event,omitempty" doc:"Freeze just after this watch event, and not at this step."`
	For        time.Duration `yaml:"for,omitempty" max:"1m" doc:"End this long after the first stale answer; await-hit waits for that."`
}

// A ViewEvent picks the watch event at which a view freezes. A field that is left out matches anything.
type ViewEvent struct {
	Type      string `yaml:"type,omitempty" enum:"ADDED,MODIFIED,DELETED" doc:"The type of event."`
	Resource  string `yaml:"resource,omitempty" doc:"The resource, in the plural, such as pods."`
	Namespace string `yaml:"namespace,omitempty" doc:"The namespace."`
	Object    string `yaml:"object,omitempty" doc:"The object's name."`
	Nth       int    `yaml:"nth,omitempty" doc:"Which match, counting from 1 among the changes made after this step."`
}

func (FreezeView) Verb() string { return "freeze-view" }
