package operator

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aftershock/aftershock/harness/history"
)

// An id names an object, or all those whose names fit a pattern with one "*".
type id struct {
	// Resource is a plural with its group, as in deployments.apps.
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func (i id) String() string {
	return i.Resource + " " + strings.TrimPrefix(i.Namespace+"/"+i.Name, "/")
}

// An edit is a write of the workload that the API server took.
type edit struct {
	Verb   string `json:"verb"`
	Object id     `json:"object"`
}

func (edit) Kind() string     { return "operator.edit" }
func (e edit) String() string { return e.Verb + " " + e.Object.String() }

// A life is the start of an object, or its end: the first sign of its deletion.
type life struct {
	Object id   `json:"object"`
	Ended  bool `json:"ended,omitempty"`
	// Given is set for an object that was there before the run.
	Given bool `json:"given,omitempty"`
	// At is, within a state, the time of this record in the history.
	At time.Duration `json:"at,omitempty"`
}

func (life) Kind() string { return "operator.life" }

func (l life) String() string {
	if l.Ended {
		return l.Object.String() + " was deleted"
	}
	return l.Object.String() + " was created"
}

// An object is what is compared of one Kubernetes object.
type object struct {
	ID    id   `json:"id"`
	Given bool `json:"given,omitempty"`
	// Awaits are the finalizers that hold it, if it has been deleted.
	Awaits []string          `json:"awaits,omitempty"`
	Fields map[string]string `json:"fields"`
	// Overwritten holds the fields of a Secret that have had another value: true for those that were in use by then.
	Overwritten map[string]bool `json:"overwritten,omitempty"`
}

// aged stands for the settle step of the state that follows the last by hours.
const aged = -1

// A state is the cluster once quiet: the objects that were made or changed since the run began.
type state struct {
	// Settle counts the workload's settle steps from 1. It is 0 at the audit, and then aged.
	Settle  int      `json:"settle,omitempty"`
	Objects []object `json:"objects"`
	Lives   []life   `json:"lives,omitempty"`
	// Restless is set if quiet never came.
	Restless *restless `json:"restless,omitempty"`
	// Pause is the longest that nothing changed before something did, in the runs with no fault.
	Pause time.Duration `json:"pause,omitempty"`
	// Blocker is something beside the operator that may keep a deletion from finishing.
	Blocker string `json:"blocker,omitempty"`
}

// stuck returns the deleted objects that still wait for a finalizer at the end.
func (s state) stuck() []object {
	return slices.DeleteFunc(slices.Clone(s.Objects), func(o object) bool { return s.Settle != 0 || len(o.Awaits) == 0 })
}

// restless names the object that the operator wrote most while it should have come to rest.
type restless struct {
	Object id            `json:"object"`
	Writes int           `json:"writes"`
	Since  time.Duration `json:"since"`
}

func (state) Kind() string { return "operator.state" }

func (s state) String() string {
	if s.Restless != nil {
		return fmt.Sprintf("never quiet %s, with %d objects", s.when(), len(s.Objects))
	}
	return fmt.Sprintf("quiet %s, with %d objects", s.when(), len(s.Objects))
}

func (s state) when() string {
	switch s.Settle {
	case 0:
		return "at the end"
	case aged:
		return "hours after the end"
	}
	return fmt.Sprintf("at settle %d", s.Settle)
}

// An unmetWait is a wait that the operator came to rest without meeting, in a run whose baselines met every one.
type unmetWait struct {
	For  string `json:"for"`
	Seen string `json:"seen"`
}

func (unmetWait) Kind() string     { return "operator.letdown" }
func (l unmetWait) String() string { return fmt.Sprintf("waited in vain for %s: %s", l.For, l.Seen) }

// masking is the setting mask that the run was made with.
type masking string

func (masking) Kind() string { return "operator.mask" }
func (m masking) String() string {
	return "masked: " + strings.ReplaceAll(strings.TrimSpace(string(m)), "\n", "; ")
}

// An answer is the number, from 1, of the nudge that the operator answered in a run with no fault.
type answer int

func (answer) Kind() string     { return "operator.answer" }
func (a answer) String() string { return "the operator answered " + nudges[a-1].words }

// A baseline is the states of the same workload run with no fault.
type baseline struct {
	States []state `json:"states"`
	Answer answer  `json:"answer,omitempty"`
}

func (baseline) Kind() string { return "operator.baseline" }

func (b baseline) String() string {
	if len(b.States) == 0 {
		return "a run with no fault"
	}
	return fmt.Sprintf("a run with no fault ended with %d objects", len(b.States[len(b.States)-1].Objects))
}

func baselineOf(h *history.History) history.Record {
	var b baseline
	for _, s := range history.All[state](h) {
		b.States = append(b.States, s.Value)
	}
	for _, a := range history.All[answer](h) {
		b.Answer = a.Value
	}
	return b
}

// usualAnswer returns the nudge by which every baseline had answered, or 0.
func usualAnswer(baselines []history.Entry[baseline]) (usual answer) {
	for _, b := range baselines {
		if b.Value.Answer == 0 {
			return 0
		}
		usual = max(usual, b.Value.Answer)
	}
	return usual
}

func longestPause(baselines []history.Entry[baseline]) (pause time.Duration) {
	for _, s := range statesAt(baselines, 0) {
		pause = max(pause, s.Pause)
	}
	return pause
}

// statesAt returns what the baselines had at one settle step, or at the audit.
func statesAt(baselines []history.Entry[baseline], settle int) []state {
	var states []state
	for _, b := range baselines {
		for _, s := range b.Value.States {
			if s.Settle == settle {
				states = append(states, s)
			}
		}
	}
	return states
}
