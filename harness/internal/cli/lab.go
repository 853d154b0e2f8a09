package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/console"
	"github.com/aftershock/aftershock/harness/internal/explore"
	"github.com/aftershock/aftershock/harness/internal/outfile"
	"github.com/aftershock/aftershock/harness/internal/plain"
	"github.com/aftershock/aftershock/harness/internal/rundir"
	"github.com/aftershock/aftershock/harness/internal/runner"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/secret"
)

// logInterval is how often progress is printed where there is no live line.
const logInterval = 30 * time.Second

func (a *app) loadOne(arg string) (catalog.Fixture, error) {
	fixtures, err := a.load([]string{arg})
	if err != nil {
		return catalog.Fixture{}, err
	}
	if len(fixtures) > 1 {
		return catalog.Fixture{}, fmt.Errorf("%s holds %d fixtures; name one", arg, len(fixtures))
	}
	f := fixtures[0]
	if lack := f.Subject.Lacks(&scenario.Scenario{}, nil); lack != "" {
		return f, fmt.Errorf("%s is of the suite %s, and %s; give one of each that match", arg, f.Scenario.Suite, lack)
	}
	return f, nil
}

// checkLab refuses defects that would have every run skipped.
func (a *app) checkLab(s *catalog.Subject) error {
	if err := a.checkDefects(s); err != nil {
		return err
	}
	if lack := s.Lacks(&scenario.Scenario{}, a.flags.defects); lack != "" {
		return errors.New("--defect: " + lack + "; leave it out")
	}
	return nil
}

func (a *app) withLab(ctx context.Context, s *catalog.Subject, work func(*explore.Lab, *console.Console) error) error {
	return a.withRunner(ctx, func(r *runner.Runner, c *console.Console) error {
		// The time that a build takes must not count against a budget.
		if err := r.Prepare(ctx, s); err != nil {
			return environmentError{err}
		}
		var mu sync.Mutex
		logged := time.Now()
		status := func(text string) {
			mu.Lock()
			defer mu.Unlock()
			c.Status("", text)
			if !c.Live() && time.Since(logged) >= logInterval {
				logged = time.Now()
				_, _ = fmt.Fprintln(c, plain.Line(text))
			}
		}
		defer c.Status("", "")
		return work(&explore.Lab{
			Subject: s, Defects: a.defectsFor(s), Run: r.Run, WarmUp: r.WarmUp, Width: r.Width(s.Suite), Status: status,
		}, c)
	})
}

// saveFixture writes a finding where an upload can take them all.
func (a *app) saveFixture(sc *scenario.Scenario) (path string, err error) {
	dir := filepath.Join(a.flags.out, "findings")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	subject, err := a.catalog.Subject(sc.Suite)
	if err != nil {
		return "", err
	}
	mode := secret.Of(sc, subject.Target).Mode(sc)
	base := filepath.Join(dir, rundir.Slug(sc.Name))
	path = base + ".yaml"
	for n := 2; ; n++ {
		err := outfile.Create(path, scenario.Format(sc), mode)
		if !errors.Is(err, os.ErrExist) {
			return path, err
		}
		path = fmt.Sprintf("%s-%d.yaml", base, n)
	}
}
