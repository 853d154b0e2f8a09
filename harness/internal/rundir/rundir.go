// Package rundir writes and reads the directory that holds one run.
package rundir

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/outfile"
	"github.com/aftershock/aftershock/harness/internal/report"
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

var verdictFormat = outfile.Format{Name: "a verdict", Start: regexp.MustCompile(`"(fixture|suite|verdict)"\s*:`)}

// WriteResult replaces the directory's verdict.json, all or nothing.
func WriteResult(dir string, r *judge.Result) error {
	return verdictFormat.Replace(filepath.Join(dir, VerdictFile), func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(r)
	})
}

// Save writes the verdict and the report of a run that has been judged into its directory.
func Save(r *judge.Result, h *history.History) error {
	if err := WriteResult(r.Dir, r); err != nil {
		return err
	}
	return writePage(r, h)
}

func writePage(r *judge.Result, h *history.History) error {
	page := func(w io.Writer) error { return report.Page(w, r, h) }
	return report.PageFormat.Replace(filepath.Join(r.Dir, ReportFile), page)
}

// Find returns the directories, at or under root, that hold a file of one of the given
// names, once for each such file.
func Find(root string, files ...string) ([]string, error) {
	var dirs []string
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, err error) error {
		if err == nil && slices.Contains(files, filepath.Base(name)) {
			dirs = append(dirs, filepath.Join(root, filepath.Dir(name)))
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w; give a directory that a run wrote", root, cmp.Or(errors.Unwrap(err), err))
	}
	return dirs, nil
}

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
	if r.Version < 1 {
		return nil, fmt.Errorf("%s:1:1: this is not a verdict; %s", path, remedy)
	}
	if r.Version > judge.ResultVersion {
		return nil, fmt.Errorf("%s:1:1: this is format version %d and this Aftershock reads %d; upgrade Aftershock", path, r.Version, judge.ResultVersion)
	}
	r.Dir = dir
	return &r, nil
}
