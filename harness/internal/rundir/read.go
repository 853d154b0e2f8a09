package rundir

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/judge"
)

// HistoryOf returns the history that a result kept, or else the saved one.
func HistoryOf(r *judge.Result) (*history.History, error) {
	if r.History != nil {
		return r.History, nil
	}
	return ReadHistory(r.Dir)
}

// ReadHistory reads the directory's history.jsonl.
func ReadHistory(dir string) (*history.History, error) {
	path := filepath.Join(dir, HistoryFile)
	file, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		// The run was killed before it began one, or JudgeAgain will find that it was lost.
		return &history.History{}, nil
	} else if err != nil {
		return nil, fmt.Errorf("%w; give a directory that a run wrote", err)
	}
	defer func() { _ = file.Close() }()
	return decodeHistory(path, file)
}

// decodeHistory drops a last line that a kill tore. What is left then has no
// End record, and is judged as cut short.
func decodeHistory(path string, r io.Reader) (*history.History, error) {
	h := &history.History{}
	lines := bufio.NewReader(r)
	for n := 1; ; n++ {
		line, err := lines.ReadBytes('\n')
		last := errors.Is(err, io.EOF)
		if err != nil && !last {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if last && !json.Valid(line) {
			return h, nil
		}
		if n == 1 {
			err = checkHeader(line)
		} else {
			err = appendEvent(h, line)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d:1: %w", path, n, err)
		}
	}
}

const remedy = "restore the file, or run the scenario again"

func checkHeader(line []byte) error {
	var head header
	if err := json.Unmarshal(line, &head); err != nil || head.Version < 1 {
		return errors.New("this is not the first line of a history; " + remedy)
	}
	if head.Version > historyVersion {
		return fmt.Errorf("this is format version %d and this Aftershock reads %d; upgrade Aftershock", head.Version, historyVersion)
	}
	return nil
}

func appendEvent(h *history.History, line []byte) error {
	var e history.Event
	if err := json.Unmarshal(line, &e); err != nil {
		return fmt.Errorf("%w; %s", err, remedy)
	}
	if n := len(h.Events); e.At < 0 || n > 0 && e.At < h.Events[n-1].At {
		return errors.New("time goes backwards here; " + remedy)
	}
	h.Events = append(h.Events, e)
	return nil
}
