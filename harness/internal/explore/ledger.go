package explore

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/rundir"
	"github.com/aftershock/aftershock/harness/internal/triage"
)

// LedgerFile is a soak's own file: its plan, a line for each run, and a line that says that it ended.
const LedgerFile = "soak.jsonl"

const ledgerVersion = 1

type ledgerLine struct {
	Version int            `json:"version,omitempty"`
	Plan    *Plan          `json:"plan,omitempty"`
	Run     *judge.Result  `json:"run,omitempty"`
	Earlier triage.Earlier `json:"earlier,omitzero"`
	Ended   bool           `json:"ended,omitempty"`
}

// A Ledger writes a soak down as it goes, so that one which is killed loses nothing.
// Each line is one write, so it is safe for concurrent use.
type Ledger struct{ file *os.File }

// NewLedger starts the ledger of a soak in its directory.
func NewLedger(dir string, plan Plan) (*Ledger, error) {
	file, err := os.Create(filepath.Join(dir, LedgerFile))
	if err != nil {
		return nil, err
	}
	l := &Ledger{file: file}
	if err := l.write(ledgerLine{Version: ledgerVersion, Plan: &plan}); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return l, nil
}

func (l *Ledger) write(line ledgerLine) error { return json.NewEncoder(l.file).Encode(line) }

// Add writes a run's line.
func (l *Ledger) Add(r *judge.Result) error { return l.write(ledgerLine{Run: r}) }

// AddEarlier writes down the findings of the soak before.
func (l *Ledger) AddEarlier(e triage.Earlier) error { return l.write(ledgerLine{Earlier: e}) }

// End says that the shard made all its runs.
func (l *Ledger) End() error { return l.write(ledgerLine{Ended: true}) }

// Close closes the file.
func (l *Ledger) Close() error { return l.file.Close() }

// A Shard is a ledger that has been read.
type Shard struct {
	Plan
	Ended bool
	// Bare are the runs of which the line is all that is left.
	Bare []*judge.Result
	// Exemplified are the signatures of the other runs, as they were judged in the soak.
	Exemplified []string
	Earlier     triage.Earlier
}

// ReadLedger reads a soak's ledger, even one that a kill cut short.
func ReadLedger(dir string) (Shard, error) {
	path := filepath.Join(dir, LedgerFile)
	file, err := os.Open(path)
	if err != nil {
		return Shard{}, err
	}
	defer file.Close()
	var shard Shard
	decoder := json.NewDecoder(file)
	for n := 1; ; n++ {
		var line ledgerLine
		switch err := decoder.Decode(&line); {
		case n > 1 && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)):
			return shard, nil
		case err != nil:
			return Shard{}, fmt.Errorf("%s:%d:1: %w; restore the file, or run the shard again", path, n, err)
		case n == 1 && line.Version > ledgerVersion:
			return Shard{}, fmt.Errorf("%s:1:1: this is format version %d and this Aftershock reads %d; upgrade Aftershock", path, line.Version, ledgerVersion)
		case n == 1 && (line.Version < 1 || line.Plan == nil):
			return Shard{}, fmt.Errorf("%s:1:1: this is not the first line of a soak; restore the file, or run the shard again", path)
		case n == 1:
			shard.Plan = *line.Plan
		case line.Run != nil && !kept(dir, line.Run):
			line.Run.Dir, line.Run.Again = "", ""
			shard.Bare = append(shard.Bare, line.Run)
		case line.Run != nil:
			shard.Exemplified = append(shard.Exemplified, line.Run.Signatures()...)
		case line.Earlier != nil:
			shard.Earlier = line.Earlier
		}
		shard.Ended = shard.Ended || line.Ended
	}
}

// kept reports whether a run's directory is beside its ledger, wherever that has been moved.
func kept(soak string, r *judge.Result) bool {
	_, err := os.Stat(filepath.Join(soak, filepath.Base(r.Dir), rundir.VerdictFile))
	return r.Dir != "" && err == nil
}

// Gaps says which shards of the soaks are missing or did not end.
func Gaps(shards []Shard) error {
	ended := map[Plan]bool{}
	for _, s := range shards {
		ended[s.Plan] = ended[s.Plan] || s.Ended
	}
	var errs []error
	checked := map[Plan]bool{}
	for _, s := range shards {
		plan := s.Plan
		for plan.Shard = 1; plan.Shard <= min(plan.Shards, MaxShards) && !checked[plan]; plan.Shard++ {
			checked[plan] = true
			if done, present := ended[plan]; !done {
				what := map[bool]string{true: "did not end", false: "is missing"}[present]
				errs = append(errs, fmt.Errorf("shard %d/%d of %s, seed %d, %s", plan.Shard, plan.Shards, plan.Suite, plan.Seed, what))
			}
		}
	}
	return errors.Join(errs...)
}

// MaxShards is far more than a CI matrix allows.
const MaxShards = 10_000
