package rundir

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/secret"
)

// historyVersion is the version of history.jsonl.
const historyVersion = 1

// header is the first line of history.jsonl.
type header struct {
	Version int       `json:"version"`
	Began   time.Time `json:"began"`
}

// A Recorder keeps a run's clock and history. Each event reaches the file as it
// is recorded, so a killed run leaves all that it saw.
type Recorder struct {
	dir     string
	began   time.Time
	failed  func(error)
	secrets *secret.Set

	mu      sync.Mutex
	history history.History
	file    *os.File
	logs    map[string]*os.File
	closed  bool
	err     error
}

// NewRecorder starts the history of a run in dir. It calls failed, once, if a
// write fails; the history in memory goes on.
func NewRecorder(dir string, failed func(error)) (*Recorder, error) {
	if err := os.MkdirAll(filepath.Join(dir, LogsDir), 0o755); err != nil {
		return nil, err
	}
	file, err := os.Create(filepath.Join(dir, HistoryFile))
	if err != nil {
		return nil, err
	}
	r := &Recorder{dir: dir, began: time.Now(), failed: failed, file: file, logs: map[string]*os.File{}}
	if err := json.NewEncoder(file).Encode(header{Version: historyVersion, Began: r.began.UTC()}); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return r, nil
}

// Hide keeps secrets out of the files. The history in memory stays whole. Call it before Record.
func (r *Recorder) Hide(secrets *secret.Set) { r.secrets = secrets }

// Now returns the time since the run began.
func (r *Recorder) Now() time.Duration { return time.Since(r.began) }

// Record adds a record to the history. A log line also goes to its lane's file.
func (r *Recorder) Record(lane string, record history.Record) history.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return history.Event{}
	}
	e := r.history.Add(r.Now(), lane, record)
	if r.err != nil {
		return e
	}
	shown := r.secrets.Event(e)
	err := json.NewEncoder(r.file).Encode(shown)
	if _, ok := record.(history.Log); ok && err == nil {
		err = r.log(lane, shown.Text)
	}
	if err != nil {
		r.err = fmt.Errorf("saving the history: %w", err)
		r.failed(r.err)
	}
	return e
}

func (r *Recorder) log(lane, line string) error {
	if r.logs[lane] == nil {
		file, err := os.Create(filepath.Join(r.dir, LogsDir, Slug(lane)+".log"))
		if err != nil {
			return err
		}
		r.logs[lane] = file
	}
	_, err := fmt.Fprintln(r.logs[lane], line)
	return err
}

// History returns a copy of the history so far.
func (r *Recorder) History() *history.History {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := r.history
	h.Events = slices.Clip(h.Events)
	return &h
}

// Close ends the history, and reports any write that failed.
func (r *Recorder) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	err := errors.Join(r.err, r.file.Close())
	for _, file := range r.logs {
		err = errors.Join(err, file.Close())
	}
	return err
}
