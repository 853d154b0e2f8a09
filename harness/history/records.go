package history

import (
	"fmt"
	"strings"
	"time"
)

// A Phase marks the start of a part of the run.
type Phase string

// The phases, in order.
const (
	Setup    Phase = "setup"
	Scenario Phase = "scenario"
	Healing  Phase = "healing"
	Audit    Phase = "audit"
)

// Kind implements Record.
func (Phase) Kind() string     { return "phase" }
func (p Phase) String() string { return string(p) }

// A Step marks the start of a step of the scenario.
type Step struct {
	// Number counts from 1.
	Number int    `json:"number"`
	Verb   string `json:"verb"`
	// Args are the arguments as a fixture would spell them.
	Args string `json:"args"`
	Note string `json:"note,omitempty"`
}

// Kind implements Record.
func (Step) Kind() string { return "step" }

func (s Step) String() string {
	text := fmt.Sprintf("step %d: %s %s", s.Number, s.Verb, s.Args)
	if s.Note != "" {
		text += " (" + s.Note + ")"
	}
	return text
}

// A Problem is something that went wrong with the run itself, not with the
// system under test.
type Problem struct {
	Cause string `json:"cause"`
	// Unmet is set when a step only waited in vain. The audit still follows, and
	// a generated run is made inconclusive only if that befell all its waits.
	Unmet bool `json:"unmet,omitempty"`
}

// Kind implements Record.
func (Problem) Kind() string     { return "problem" }
func (p Problem) String() string { return p.Cause }

// End is the last record. A history without it was cut short.
type End struct{}

// Kind implements Record.
func (End) Kind() string   { return "end" }
func (End) String() string { return "the run ended" }

// A Log is a line that a node's program printed. The lane is the node.
type Log string

// Kind implements Record.
func (Log) Kind() string     { return "log" }
func (l Log) String() string { return string(l) }

// A Start records that a node's program was started. The lane is the node.
type Start struct {
	BootID string `json:"bootId"`
	// Reason is why the node last booted: "first", "power-cut", "requested" (by
	// the program's exit status), or the reason that a reboot step gave.
	Reason string `json:"reason"`
}

// Kind implements Record.
func (Start) Kind() string { return "start" }

func (s Start) String() string {
	return fmt.Sprintf("started in boot %s (%s)", s.BootID, s.Reason)
}

// An Exit records that a node's program ended. The lane is the node.
type Exit struct {
	Status int `json:"status"`
	// Forced is set when a fault ended the program.
	Forced bool `json:"forced,omitempty"`
}

// Kind implements Record.
func (Exit) Kind() string { return "exit" }

func (e Exit) String() string {
	if e.Forced {
		return fmt.Sprintf("stopped by a fault, status %d", e.Status)
	}
	return fmt.Sprintf("exited with status %d", e.Status)
}

// A Skip is time that a suite let pass at once, in place of a wait.
type Skip time.Duration

// Kind implements Record.
func (Skip) Kind() string { return "skip" }

func (s Skip) String() string { return fmt.Sprintf("skipped %s of waiting", time.Duration(s)) }

// A Recovery says whether a node does its work again after the healing. The lane is the node.
// The harness records one from its probe and its exits. An audit adds one for any further
// work that the node did before the faults. The invariant "recovers" reads them all.
type Recovery struct {
	// Work is what was asked of it, as in "act on the API". It holds no name, number or time.
	Work string `json:"work"`
	// Failure is what was seen instead. It is empty if the node does that work.
	Failure string `json:"failure,omitempty"`
}

// Kind implements Record.
func (Recovery) Kind() string { return "recovery" }

func (r Recovery) String() string {
	if r.Failure == "" {
		return "recovered: " + r.Work
	}
	return fmt.Sprintf("not recovered (%s): %s", r.Work, r.Failure)
}

// A Request is an HTTP request that crossed a link which sees requests.
// It holds no credential and no body.
type Request struct {
	Link string `json:"link"`
	// Node is the caller.
	Node   string `json:"node"`
	Method string `json:"method"`
	Path   string `json:"path"`
	// Verb and the four fields after it are set for a Kubernetes resource.
	Verb        string `json:"verb,omitempty"`
	Resource    string `json:"resource,omitempty"`
	Subresource string `json:"subresource,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
	Name        string `json:"name,omitempty"`
	UserAgent   string `json:"userAgent,omitempty"`
	DryRun      bool   `json:"dryRun,omitempty"`
	// AnyVersion is set for a read that accepts any state, however old.
	AnyVersion bool `json:"anyVersion,omitempty"`
	// StreamedList is set for a watch that begins with every object, in place of a list.
	StreamedList bool `json:"streamedList,omitempty"`
	// Status is 0 when there was no reply.
	Status int `json:"status"`
	// ResourceVersion is that of the reply to a write.
	ResourceVersion string `json:"resourceVersion,omitempty"`
}

// Kind implements Record.
func (Request) Kind() string { return "request" }

func (r Request) String() string {
	if r.Status == 0 {
		return fmt.Sprintf("%s %s: no reply", r.Method, r.Path)
	}
	return fmt.Sprintf("%s %s: %d", r.Method, r.Path, r.Status)
}

// A WatchEvent is a change that a watch of a traced node carried. The lane is the route.
type WatchEvent struct {
	Link            string `json:"link"`
	Node            string `json:"node"`
	Type            string `json:"type"`
	Resource        string `json:"resource"`
	Namespace       string `json:"namespace,omitempty"`
	Name            string `json:"name"`
	ResourceVersion string `json:"resourceVersion"`
}

// Kind implements Record.
func (WatchEvent) Kind() string { return "watch-event" }

func (e WatchEvent) String() string {
	return fmt.Sprintf("%s %s %s at resourceVersion %s", e.Type, e.Resource, e.Name, e.ResourceVersion)
}

// A DiskOp is an operation that changed a traced disk. The lane is the node.
type DiskOp struct {
	Op string `json:"op"`
	// Path is relative to the disk. To is the new name of a rename.
	Path string `json:"path"`
	To   string `json:"to,omitempty"`
}

// Kind implements Record.
func (DiskOp) Kind() string     { return "disk" }
func (d DiskOp) String() string { return strings.TrimSpace(d.Op + " " + d.Path + " " + d.To) }
