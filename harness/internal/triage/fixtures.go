package triage

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"github.com/aftershock/aftershock/harness/internal/outfile"
)

// FixtureList lies beside the fixtures that a command made, and has a line for each.
const FixtureList = "fixtures.jsonl"

var listFormat = outfile.Format{Name: "a list of fixtures", Start: regexp.MustCompile(`^\{"suite":`)}

// A Fixture is a file that reproduces a finding.
type Fixture struct {
	Suite     string `json:"suite"`
	Signature string `json:"signature"`
	Path      string `json:"path"`
	Steps     int    `json:"steps"`
	// Failed of Runs showed the signature. Both are 0 if its rate was not measured.
	Failed int `json:"failed"`
	Runs   int `json:"runs"`
	// CutShort is set if its shrinking ran out of time.
	CutShort bool `json:"cutShort,omitempty"`
	// Dir is the directory of a run of it that failed, if one was kept. It lies beside the directory of Path.
	Dir string `json:"dir,omitempty"`
}

// Sure reports whether it failed every time.
func (f Fixture) Sure() bool { return f.Runs > 0 && f.Failed == f.Runs }

// List adds it to the list in its directory. The line has only names, so the results can be moved.
func (f Fixture) List() error {
	list := filepath.Join(filepath.Dir(f.Path), FixtureList)
	if f.Path = filepath.Base(f.Path); f.Dir != "" {
		f.Dir = filepath.Base(f.Dir)
	}
	line, err := json.Marshal(f)
	if err := errors.Join(err, listFormat.Check(list)); err != nil {
		return err
	}
	return outfile.Append(list, append(line, '\n'))
}

// ReadFixtures reads the list in a directory, even one that a kill cut short.
func ReadFixtures(dir string) (all []Fixture, err error) {
	file, err := os.Open(filepath.Join(dir, FixtureList))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for lines := json.NewDecoder(file); ; {
		var f Fixture
		if err := lines.Decode(&f); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return all, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s:%d:1: %w; restore the file, or remove it", file.Name(), len(all)+1, err)
		}
		if f.Path = filepath.Join(dir, filepath.Base(f.Path)); f.Dir != "" {
			f.Dir = filepath.Join(dir, "..", filepath.Base(f.Dir))
		}
		all = append(all, f)
	}
}
