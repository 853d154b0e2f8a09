package report

import (
	"io"
	"maps"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/aftershock/aftershock/harness/internal/judge"
)

// pageFile is the name of a run's page within its directory.
const pageFile = "report.html"

// maxOpen is how many findings the index shows unfolded.
const maxOpen = 5

type indexView struct {
	frame
	Total string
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

type invariantTotal struct {
	Name string
	// Checked counts the runs in which it had evidence.
	Checked, Violated int
}

// Index writes a page that lists the runs, findings first. Its links are
// relative to base, the directory in which it will be saved.
func Index(w io.Writer, results []*judge.Result, base string) error {
	view := indexView{frame: indexFrame(), Total: total(results), Faults: map[string]judge.Tally{}}
	invariants := map[string]*invariantTotal{}
	for i, r := range byStanding(results) {
		link, err := linkTo(r.Dir, base)
		if err != nil {
			return err
		}
		if run := (indexRun{r, link, i < maxOpen}); standingOf(r) <= known {
			view.Pressing = append(view.Pressing, run)
		} else {
			view.Others = append(view.Others, run)
		}
		for verb, t := range r.Faults {
			sum := view.Faults[verb]
			view.Faults[verb] = judge.Tally{Tried: sum.Tried + t.Tried, Bit: sum.Bit + t.Bit}
		}
		for name, n := range r.Evidence {
			key := r.Suite + "/" + name
			if invariants[key] == nil {
				invariants[key] = &invariantTotal{Name: key}
			}
			invariants[key].Checked += min(n, 1)
			if slices.Contains(r.Violated, name) {
				invariants[key].Violated++
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(invariants)) {
		view.Invariants = append(view.Invariants, invariants[key])
	}
	return templates().ExecuteTemplate(w, "index.html", view)
}

// linkTo returns the address of a run's page, or "" for a run with no directory.
func linkTo(dir, base string) (string, error) {
	if dir == "" {
		return "", nil
	}
	from, err := filepath.Abs(base)
	if err != nil {
		return "", err
	}
	to, err := filepath.Abs(filepath.Join(dir, pageFile))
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
