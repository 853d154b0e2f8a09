// Package rundir writes and reads the directory that holds one run.
package rundir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/judge"
)

// The entries of a run directory.
const (
	ScenarioFile = "scenario.yaml"
	HistoryFile  = "history.jsonl"
	VerdictFile  = "verdict.json"
	ReportFile   = "report.html"
	LogsDir      = "logs"
)

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// Slug makes a short file name of any text.
func Slug(text string) string {
	slug := unsafeInName.ReplaceAllString(text, "-")
	slug = strings.Trim(slug[:min(len(slug), 80)], "-")
	if slug == "" {
		return "run"
	}
	return slug
}

// Create makes a new directory under out, named for the time and the run. It
// never reuses one, even when another command writes to out.
func Create(out, name string, now time.Time) (string, error) {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return "", err
	}
	base := filepath.Join(out, now.UTC().Format("2006-01-02T15-04-05")+"-"+Slug(name))
	for n := 1; ; n++ {
		dir := base
		if n > 1 {
			dir += "-" + strconv.Itoa(n)
		}
		if err := os.Mkdir(dir, 0o755); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}

// WriteResult replaces the directory's verdict.json, all or nothing.
func WriteResult(dir string, r *judge.Result) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	path := filepath.Join(dir, VerdictFile)
	if err := os.WriteFile(path+".new", append(data, '\n'), 0o644); err != nil {
		return errors.Join(err, os.RemoveAll(path+".new"))
	}
	return os.Rename(path+".new", path)
}

// Save writes the verdict of a run that has been judged into its directory.
func Save(r *judge.Result, _ *history.History) error { return WriteResult(r.Dir, r) }

// ReadResult reads the directory's verdict.json.
func ReadResult(dir string) (*judge.Result, error) {
	path := filepath.Join(dir, VerdictFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w; give a directory that a run wrote", err)
	}
	var r judge.Result
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, fmt.Errorf("%s:1:1: %w; restore the file, or run the scenario again", path, err)
	}
	if r.Version != judge.ResultVersion {
		return nil, fmt.Errorf("%s:1:1: this is format version %d and this Aftershock reads %d; upgrade Aftershock", path, r.Version, judge.ResultVersion)
	}
	r.Dir = dir
	return &r, nil
}
