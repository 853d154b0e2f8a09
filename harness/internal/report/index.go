package report

import (
	"errors"
	"io"
	"maps"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/triage"
)

// pageFile is the name of a run's page within its directory.
const pageFile = "report.html"

// maxOpen is how many runs the index shows unfolded, if no finding tells of them.
const maxOpen = 5

type indexView struct {
	frame
	Total    string
	Findings []indexFinding
	// Pressing are the runs that need attention, and Others the rest.
	Pressing, Others []indexRun
	Invariants       []*invariantTotal
	Faults           map[string]judge.Tally
}

type indexRun struct {
	*judge.Result
	Link string
	Open bool
}

type indexFinding struct {
	triage.Finding
	// Link leads to the page of its example, and FixtureLink to its fixture.
	Link, FixtureLink string
}

type invariantTotal struct {
	Name string
	// Checked counts the runs in which it had evidence, and Unchecked those whose target cannot support it.
	Checked, Unchecked, Violated int
}

// Index writes a page that lists the findings, and then the runs. Its links are
// relative to base, the directory in which it will be saved.
func Index(w io.Writer, results []*judge.Result, findings []triage.Finding, base string) error {
	view := indexView{frame: indexFrame(), Total: total(results), Faults: map[string]judge.Tally{}}
	for _, f := range findings {
		page, pageErr := linkTo(f.Example(), pageFile, base)
		fixture, fixtureErr := linkTo(f.Fixture.Path, "", base)
		if err := errors.Join(pageErr, fixtureErr); err != nil {
			return err
		}
		view.Findings = append(view.Findings, indexFinding{f, page, fixture})
	}
	invariants := map[string]*invariantTotal{}
	for i, r := range byStanding(results) {
		link, err := linkTo(r.Dir, pageFile, base)
		if err != nil {
			return err
		}
		if run := (indexRun{r, link, i < maxOpen && len(findings) == 0}); standingOf(r) <= known {
			view.Pressing = append(view.Pressing, run)
		} else {
			view.Others = append(view.Others, run)
		}
		for verb, t := range r.Faults {
			sum := view.Faults[verb]
			view.Faults[verb] = judge.Tally{Tried: sum.Tried + t.Tried, Bit: sum.Bit + t.Bit}
		}
		totalOf := func(name string) *invariantTotal {
			key := r.Suite + "/" + name
			if invariants[key] == nil {
				invariants[key] = &invariantTotal{Name: key}
			}
			return invariants[key]
		}
		for name, n := range r.Evidence {
			totalOf(name).Checked += min(n, 1)
			if slices.Contains(r.Violated, name) {
				totalOf(name).Violated++
			}
		}
		for name := range r.Unchecked {
			totalOf(name).Unchecked++
		}
	}
	for _, key := range slices.Sorted(maps.Keys(invariants)) {
		view.Invariants = append(view.Invariants, invariants[key])
	}
	return templates().ExecuteTemplate(w, "index.html", view)
}

// linkTo returns the address of a file, or "" if there is no directory.
func linkTo(dir, file, base string) (string, error) {
	if dir == "" {
		return "", nil
	}
	from, err := filepath.Abs(base)
	if err != nil {
		return "", err
	}
	to, err := filepath.Abs(filepath.Join(dir, file))
	if err != nil {
		return "", err
	}
	path, err := filepath.Rel(from, to)
	if err != nil {
		return "", err
	}
	// String guards a first segment that would pass for a scheme.
	return (&url.URL{Path: filepath.ToSlash(path)}).String(), nil
}
