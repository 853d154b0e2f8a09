package judge

import (
	"maps"
	"slices"

	"github.com/aftershock/aftershock/harness/history"
)

// A Verdict is how a run came out.
type Verdict string

// The three verdicts, and the word for a fixture that the target cannot run.
const (
	Held         Verdict = "held"
	Violated     Verdict = "violated"
	Inconclusive Verdict = "inconclusive"
	Skipped      Verdict = "skipped"
)

// ResultVersion is the version of verdict.json.
const ResultVersion = 1

// A Result is a run's verdict.json, and its line of --json output.
type Result struct {
	Version int     `json:"version"`
	Fixture string  `json:"fixture"`
	Suite   string  `json:"suite"`
	Verdict Verdict `json:"verdict"`
	// Violated names the invariants that failed, and Known those of them whose every violation the target lists.
	Violated []string `json:"violated"`
	Known    []string `json:"known"`
	Steps    int      `json:"steps"`
	Seconds  float64  `json:"seconds"`
	Dir      string   `json:"dir"`
	// Cause says why a run was inconclusive or skipped.
	Cause    string    `json:"cause,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
	// Evidence is each invariant's count of things checked.
	Evidence map[string]int `json:"evidence,omitempty"`
	// Faults counts the scenario's faults by verb.
	Faults map[string]Tally `json:"faults,omitempty"`
	// Verify sets Expected when the run went as its fixture says, and Mismatch when
	// it reached another verdict.
	Expected bool   `json:"expected,omitempty"`
	Mismatch string `json:"mismatch,omitempty"`
	// Final is set when the verdict rests on something that is redacted in the saved
	// history, which can then not be judged again.
	Final bool `json:"final,omitempty"`
	// History is kept for a baseline and for the run that a sweep records, since the saved one is redacted.
	History *history.History `json:"-"`

	Setup
}

// Setup is how a run was made: all that judging it again needs, beside its history.
type Setup struct {
	Target  string   `json:"target,omitempty"`
	Cluster string   `json:"cluster,omitempty"`
	Defects []string `json:"defects,omitempty"`
	// Images holds each ROLE=REF that took the place of the target's own.
	Images []string `json:"images,omitempty"`
	// Options are the scenario's.
	Options map[string]string `json:"options,omitempty"`
	// Again is a shell command that repeats the run.
	Again string `json:"again,omitempty"`
	// Generated is set for a run that no person wrote. A fault that did not bite
	// or a wait that was not met is then only counted.
	Generated bool `json:"generated,omitempty"`
	// Expect is set for a run of verify.
	Expect *Expectation `json:"expect,omitempty"`
	// Named are the invariants that must have evidence.
	Named []string `json:"named,omitempty"`
	// KnownReasons is the target's list of the invariants and signatures that are known to fail.
	KnownReasons map[string]string `json:"knownReasons,omitempty"`
	// Unchecked holds the invariants that the target cannot support, each with the reason. They are not judged.
	Unchecked map[string]string `json:"unchecked,omitempty"`
	// Settings are the target's, which invariants may read.
	Settings map[string]string `json:"settings,omitempty"`
	// Rules are the target's own invariants.
	Rules map[string]Rule `json:"invariants,omitempty"`
	// LeftOut counts the generated steps that the target could not run, by the reason.
	LeftOut map[string]int `json:"leftOut,omitempty"`
}

// NotChecked returns the names of the invariants that the target cannot support, sorted.
func (s Setup) NotChecked() []string { return slices.Sorted(maps.Keys(s.Unchecked)) }

// A Finding is a violation with the name of its invariant.
type Finding struct {
	Invariant string `json:"invariant"`
	Violation
}

// A Tally is how many faults of a kind were tried, and how many proved that they bit.
type Tally struct {
	Tried int `json:"tried"`
	Bit   int `json:"bit"`
}

// New returns the violated invariants that the target does not list as known.
func (r *Result) New() []string { return without(r.Violated, r.Known) }
