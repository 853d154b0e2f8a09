// Package judge turns a history into a verdict. It needs no world.
package judge

import "github.com/aftershock/aftershock/harness/history"

type (
	Invariant = history.Invariant
	Judgement = history.Judgement
	Violation = history.Violation
)

// A Rule is an invariant as a target file spells it.
type Rule struct {
	Doc       string   `json:"doc,omitempty" yaml:"doc,omitempty" doc:"What it demands, in words for a violation."`
	Each      string   `json:"each" yaml:"each" doc:"The resource, as a plural, of whose objects each in turn is self."`
	With      []string `json:"with,omitempty" yaml:"with,omitempty" doc:"Other resources. Each is a list of all its objects, named by its plural."`
	Where     string   `json:"where,omitempty" yaml:"where,omitempty" doc:"A CEL expression that picks the objects to judge."`
	Always    string   `json:"always,omitempty" yaml:"always,omitempty" doc:"A CEL expression that must be true after every change."`
	OnceQuiet string   `json:"onceQuiet,omitempty" yaml:"once-quiet,omitempty" doc:"A CEL expression that must be true at each settle and at the end."`
}
