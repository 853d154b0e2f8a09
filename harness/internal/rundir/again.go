package rundir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/secret"
	"github.com/aftershock/aftershock/harness/internal/yamlfile"
)

// JudgeAgain judges a saved run and saves the outcome. If h is no longer the history
// that gave the saved verdict, it replaces nothing, and returns that verdict, Doubted,
// beside the error.
func JudgeAgain(saved *judge.Result, h *history.History, invariants []judge.Invariant) (*judge.Result, error) {
	secrets := savedSecrets(saved.Dir, h)
	secrets.Result(saved)
	result := *saved
	if !saved.Final {
		Judge(&result, h, invariants, secrets)
	}
	harm := harmTo(h, saved, &result)
	if h = secrets.History(h); harm != "" {
		path := filepath.Join(saved.Dir, HistoryFile)
		err := fmt.Errorf("%s %s, so the saved verdict (%s) was left as it is; %s", path, harm, saved.Verdict, remedy)
		doubted := Doubted(saved, err)
		if _, absent := os.Lstat(filepath.Join(saved.Dir, ReportFile)); errors.Is(absent, fs.ErrNotExist) {
			err = errors.Join(err, writePage(doubted, h))
		}
		return doubted, err
	}
	if result.Seconds == 0 {
		result.Seconds = length(h)
	}
	return &result, Save(&result, h)
}

// Read returns a saved run with no Secret in it, and changes no file. One that was saved with no signatures gets them.
func Read(saved *judge.Result, invariants []judge.Invariant) (*judge.Result, *history.History, error) {
	h, err := ReadHistory(saved.Dir)
	if err != nil {
		return nil, nil, err
	}
	secrets := savedSecrets(saved.Dir, h)
	secrets.Result(saved)
	if again := *saved; len(saved.Signatures()) == 0 {
		if Judge(&again, h, invariants, secrets); harmTo(h, saved, &again) == "" {
			saved = &again
		}
	}
	return saved, secrets.History(h), nil
}

// savedSecrets returns those of the run's workload, which a history of version 1 may spell out.
func savedSecrets(dir string, h *history.History) *secret.Set {
	secrets := &secret.Set{}
	secrets.AddSteps(h)
	// The file is private if it has any, and may have been left behind.
	if text, err := os.ReadFile(filepath.Join(dir, ScenarioFile)); err == nil {
		if f, err := yamlfile.Parse(ScenarioFile, text, scenario.Version); err == nil {
			secrets.AddData(f.Root)
		}
	}
	return secrets
}

// Doubted returns a verdict that cannot be checked: a violation stands, and a run that held is inconclusive.
func Doubted(saved *judge.Result, why error) *judge.Result {
	doubted := *saved
	savedSecrets(saved.Dir, &history.History{}).Result(&doubted)
	doubted.Cause = why.Error()
	doubted.Settle()
	return &doubted
}

// harmTo says what has happened to a history since the saved verdict was drawn from it, or returns "".
func harmTo(h *history.History, saved, again *judge.Result) string {
	ended := len(history.All[history.End](h)) > 0
	switch {
	case saved.Verdict == judge.Inconclusive && saved.Evidence == nil:
		// The run was killed, and has never been judged.
		return ""
	case len(h.Events) == 0 && (saved.Seconds > 0 || saved.Cause != again.Cause):
		return "is missing or empty"
	case !ended && saved.Seconds != length(h):
		return "has been cut short"
	case h.Err() != nil && saved.Cause != again.Cause:
		return fmt.Sprintf("is damaged (%v)", h.Err())
	}
	for _, f := range saved.Findings {
		for _, proof := range f.Proof {
			isProof := func(e history.Event) bool { return e.At == proof.At && e.Kind == proof.Kind }
			if proof.Kind != "" && !slices.ContainsFunc(h.Events, isProof) {
				return fmt.Sprintf("has lost the event at %.3fs that proves %s", proof.At.Seconds(), f.Invariant)
			}
		}
	}
	return ""
}

func length(h *history.History) float64 {
	if len(h.Events) == 0 {
		return 0
	}
	return h.Events[len(h.Events)-1].At.Seconds()
}
