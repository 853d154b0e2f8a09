package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness/internal/explore"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/rundir"
	"github.com/aftershock/aftershock/harness/internal/triage"
)

// An archive is what commands have left at or under some paths.
type archive struct {
	// dirs are those of runs.
	dirs     []string
	shards   []explore.Shard
	fixtures []triage.Fixture
}

func openArchive(paths []string) (saved archive, err error) {
	found := map[string][]string{}
	for _, root := range paths {
		results := 0
		for _, file := range []string{rundir.VerdictFile, rundir.HistoryFile, explore.LedgerFile, triage.FixtureList} {
			dirs, err := rundir.Find(root, file)
			if err != nil {
				return saved, err
			}
			if found[file] = append(found[file], dirs...); file != triage.FixtureList {
				results += len(dirs)
			}
		}
		if results == 0 {
			return saved, fmt.Errorf("%s holds no %s; give a directory that a run wrote, or one above it",
				root, rundir.HistoryFile)
		}
	}
	soaks := distinct(found[explore.LedgerFile])
	// What a shrink kept is one of its soak's findings over again.
	runs := distinct(slices.Concat(found[rundir.VerdictFile], found[rundir.HistoryFile]))
	saved.dirs = slices.DeleteFunc(runs, func(dir string) bool {
		if !slices.ContainsFunc(soaks, func(soak string) bool { return absolute(soak) == filepath.Dir(absolute(dir)) }) {
			return false
		}
		r, err := rundir.ReadResult(dir)
		return err == nil && !r.Generated
	})
	for _, dir := range soaks {
		shard, err := explore.ReadLedger(dir)
		if err != nil {
			return saved, err
		}
		saved.shards = append(saved.shards, shard)
	}
	for _, dir := range distinct(found[triage.FixtureList]) {
		fixtures, err := triage.ReadFixtures(dir)
		if err != nil {
			return saved, err
		}
		saved.fixtures = append(saved.fixtures, fixtures...)
	}
	return saved, nil
}

// distinct sorts paths, and keeps one spelling of each.
func distinct(paths []string) []string {
	slices.SortFunc(paths, func(a, b string) int { return strings.Compare(absolute(a), absolute(b)) })
	return slices.CompactFunc(paths, func(a, b string) bool { return absolute(a) == absolute(b) })
}

func absolute(path string) string {
	abs, _ := filepath.Abs(path) // It fails only with no working directory, in which nothing relative was found.
	return abs
}

// lacks reports whether it has runs, and none of a suite.
func (saved archive) lacks(suite string) bool {
	var suites []string
	for _, shard := range saved.shards {
		suites = append(suites, shard.Suite)
	}
	for _, dir := range saved.dirs {
		if r, err := rundir.ReadResult(dir); err == nil {
			suites = append(suites, r.Suite)
		}
	}
	return len(suites) > 0 && !slices.Contains(suites, suite)
}

// openRun reads the verdict of a run, and finds the invariants of its suite.
func (a *app) openRun(dir string) (*judge.Result, []judge.Invariant, error) {
	r, err := rundir.ReadResult(dir)
	if err != nil {
		return nil, nil, err
	}
	subject, err := a.catalog.Subject(r.Suite)
	if err != nil {
		return nil, nil, fmt.Errorf("%s:1:1: %w", filepath.Join(dir, rundir.VerdictFile), err)
	}
	return r, subject.Suite.Invariants, nil
}

// savedFindings reads results as they were last judged. Its slice is never nil.
func (a *app) savedFindings(paths []string) ([]triage.Finding, error) {
	saved, err := openArchive(paths)
	if err != nil {
		return nil, err
	}
	results := make([]*judge.Result, len(saved.dirs))
	for i, dir := range saved.dirs {
		r, invariants, err := a.openRun(dir)
		if err == nil && len(r.Violated) > 0 && len(r.Signatures()) == 0 {
			r, _, err = rundir.Read(r, invariants)
		}
		if err != nil {
			return nil, err
		}
		results[i] = r
	}
	findings := []triage.Finding{}
	for _, s := range a.searches(results, saved) {
		findings = append(findings, s.Findings()...)
	}
	return findings, nil
}

// searches sorts runs, and what an archive adds to them, by suite.
func (a *app) searches(results []*judge.Result, saved archive) (all []triage.Search) {
	for _, name := range a.catalog.Names() {
		s := triage.Search{Suite: name}
		s.Results = slices.DeleteFunc(slices.Clone(results), func(r *judge.Result) bool { return r.Suite != name })
		s.Fixtures = slices.DeleteFunc(slices.Clone(saved.fixtures), func(f triage.Fixture) bool { return f.Suite != name })
		for _, shard := range saved.shards {
			if shard.Suite == name {
				s.Add(shard.Bare, shard.Earlier)
			}
		}
		if len(s.Results) > 0 {
			all = append(all, s)
		}
	}
	return all
}
