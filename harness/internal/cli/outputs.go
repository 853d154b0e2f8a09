package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness/internal/console"
	"github.com/aftershock/aftershock/harness/internal/explore"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/plain"
	"github.com/aftershock/aftershock/harness/internal/report"
	"github.com/aftershock/aftershock/harness/internal/rundir"
)

// checkOutputs finds a place that cannot be written before the runs, not after them.
func (a *app) checkOutputs() error {
	if err := os.MkdirAll(a.flags.out, 0o755); err != nil {
		return fmt.Errorf("--out: %w; give a directory that you can write to", err)
	}
	for flag, path := range map[string]string{"--junit": a.flags.junit, "--markdown": a.flags.markdown} {
		if path == "" {
			continue
		}
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if err == nil {
			err = writeTo(path, os.O_APPEND, nil)
		}
		if err != nil {
			return fmt.Errorf("%s: %w; give a file that you can write to", flag, err)
		}
	}
	return nil
}

// writeTo opens the path itself and replaces no file, for it may be a device or a runner's own.
func writeTo(path string, flag int, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flag, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// conclude sums up a set of runs, in every form that was asked for, and sets the exit code.
func (a *app) conclude(c *console.Console, results []*judge.Result) error {
	a.code = explore.ExitCode(results, a.flags.tolerated)
	if len(results) > 1 {
		c.Printf("%s", console.Total(results))
	}
	return a.publish(c, results, results, nil)
}

// publish writes all the runs as JUnit XML, and the listed ones as an index page
// and, under the lines of a summary, as Markdown.
func (a *app) publish(c *console.Console, all, listed []*judge.Result, summary []string) error {
	all, listed = inOrder(all), inOrder(listed)
	var errs []error
	if len(all) > 1 && len(listed) > 0 {
		index := filepath.Join(a.flags.out, "index.html")
		errs = append(errs, rundir.Replace(index, func(w io.Writer) error { return report.Index(w, listed, a.flags.out) }))
		c.Printf("index  %s", index)
	}
	if a.flags.junit != "" {
		var text bytes.Buffer
		errs = append(errs, report.JUnit(&text, all), writeTo(a.flags.junit, os.O_TRUNC, text.Bytes()))
	}
	if a.flags.markdown != "" {
		var text bytes.Buffer
		// Indented, it is a block of code, in which nothing is markup.
		for _, line := range summary {
			text.WriteString("    " + plain.Line(line) + "\n")
		}
		if text.WriteString("\n"); len(listed) > 0 {
			errs = append(errs, report.Markdown(&text, listed))
		}
		errs = append(errs, writeTo(a.flags.markdown, os.O_APPEND, text.Bytes()))
	}
	if err := errors.Join(errs...); err != nil {
		return environmentError{fmt.Errorf("writing the summary: %w", err)}
	}
	return nil
}

// inOrder undoes the chance order in which runs end.
func inOrder(results []*judge.Result) []*judge.Result {
	return slices.SortedStableFunc(slices.Values(results), func(x, y *judge.Result) int {
		return cmp.Or(cmp.Compare(x.Suite, y.Suite), cmp.Compare(x.Fixture, y.Fixture), cmp.Compare(len(y.Defects), len(x.Defects)))
	})
}

// concludeSoak sums up generated runs. Those that held are too many to list, and are only counted.
// Any trouble goes into the Markdown too.
func (a *app) concludeSoak(c *console.Console, results []*judge.Result, trouble error) error {
	var summary []string
	for _, name := range a.catalog.Names() {
		summary = append(summary, explore.Summary(slices.DeleteFunc(slices.Clone(results), func(r *judge.Result) bool { return r.Suite != name }))...)
	}
	for _, line := range summary {
		c.Printf("%s", line)
	}
	if trouble != nil {
		summary = append(summary, strings.Split(trouble.Error(), "\n")...)
	}
	err := a.publish(c, results, slices.DeleteFunc(slices.Clone(results), func(r *judge.Result) bool { return r.Dir == "" }), summary)
	a.code = explore.ExitCode(results, a.flags.tolerated)
	return err
}
