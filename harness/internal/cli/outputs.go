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

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/aftershock/aftershock/harness/internal/console"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/outfile"
	"github.com/aftershock/aftershock/harness/internal/plain"
	"github.com/aftershock/aftershock/harness/internal/report"
	"github.com/aftershock/aftershock/harness/internal/triage"
)

// summaryEndings are those of a user's file that a summary may be added to.
var summaryEndings = []string{"", ".md", ".markdown", ".txt", ".log"}

// checkOutputs refuses a --junit or --markdown that would harm a file. It comes before a command does anything.
func (a *app) checkOutputs(cmd *cobra.Command, args []string) error {
	inputs := slices.Clone(args)
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if f.Name != "junit" && f.Name != "markdown" {
			inputs = append(inputs, f.Value.String())
		}
	})
	junit, markdown := a.flags.junit, a.flags.markdown
	if err := report.JUnitFormat.Check(junit); err != nil {
		return fmt.Errorf("--junit: %w; give the name of a new file, as in --junit junit.xml", err)
	}
	forText := slices.Contains(summaryEndings, strings.ToLower(filepath.Ext(markdown))) ||
		outfile.Same(markdown, os.Getenv("GITHUB_STEP_SUMMARY"))
	isInput := slices.ContainsFunc(inputs, func(input string) bool { return outfile.Same(input, markdown) })
	if err := report.MarkdownFormat.Check(markdown); err != nil && (!forText || isInput) {
		return fmt.Errorf("--markdown: %w; give a new file, or one whose name ends in .md", err)
	}
	return nil
}

func (a *app) indexPath() string { return filepath.Join(a.flags.out, "index.html") }

// checkIndex must come before the runs of a command that may make several.
func (a *app) checkIndex() error {
	if err := report.IndexFormat.Check(a.indexPath()); err != nil {
		return fmt.Errorf("--out: %w; give another directory", err)
	}
	return nil
}

// prepareOutputs finds a place that cannot be written before the runs, not after them.
func (a *app) prepareOutputs() error {
	if err := os.MkdirAll(a.flags.out, 0o755); err != nil {
		return fmt.Errorf("--out: %w; give a directory that you can write to", err)
	}
	taken := []string{a.indexPath()}
	for _, output := range []struct{ flag, path string }{{"--junit", a.flags.junit}, {"--markdown", a.flags.markdown}} {
		if output.path == "" {
			continue
		}
		err := os.MkdirAll(filepath.Dir(output.path), 0o755)
		if err == nil {
			err = outfile.Append(output.path, nil)
		}
		if err != nil {
			return fmt.Errorf("%s: %w; give a file that you can write to", output.flag, err)
		}
		if slices.ContainsFunc(taken, func(other string) bool { return outfile.Same(other, output.path) }) {
			return fmt.Errorf("%s: %s is also another output; give each a file of its own", output.flag, output.path)
		}
		taken = append(taken, output.path)
	}
	return nil
}

// conclude sums up a set of runs, in every form that was asked for, and sets the exit code.
func (a *app) conclude(c *console.Console, results []*judge.Result) error {
	return a.concludeSearches(c, a.searches(results, archive{}))
}

func (a *app) concludeSearches(c *console.Console, searches []triage.Search) error {
	var out outcome
	for _, s := range searches {
		out.results = append(out.results, s.Results...)
		// What verify expects is no finding.
		s.Results = slices.DeleteFunc(slices.Clone(s.Results), func(r *judge.Result) bool { return r.Expect != nil })
		out.findings = append(out.findings, s.Findings()...)
	}
	out.listed, a.code = out.results, judge.ExitCodeTolerating(out.results, a.flags.tolerated)
	lines := triage.Acceptance(out.findings)
	if len(out.results) > 1 {
		lines = slices.Concat([]string{console.Total(out.results)}, triage.Describe(out.findings), lines)
	}
	for _, line := range lines {
		c.Printf("%s", line)
	}
	return a.publish(c, out)
}

// An outcome is what a command has to show.
type outcome struct {
	results, listed []*judge.Result
	findings        []triage.Finding
	summary         []string
}

// publish writes all the runs as JUnit XML, and the findings and the listed runs as an index page
// and, under the lines of a summary, as Markdown.
func (a *app) publish(c *console.Console, out outcome) error {
	all, listed := inOrder(out.results), inOrder(out.listed)
	var errs []error
	if len(all) > 1 && len(listed)+len(out.findings) > 0 {
		index := func(w io.Writer) error { return report.Index(w, listed, out.findings, a.flags.out) }
		if err := report.IndexFormat.Replace(a.indexPath(), index); err != nil {
			errs = append(errs, err)
		} else {
			c.Printf("index  %s", a.indexPath())
		}
	}
	if a.flags.junit != "" {
		var text bytes.Buffer
		errs = append(errs, report.JUnit(&text, all), report.JUnitFormat.Write(a.flags.junit, text.Bytes()))
	}
	if a.flags.markdown != "" {
		var text bytes.Buffer
		// Indented, it is a block of code, in which nothing is markup.
		for _, line := range out.summary {
			text.WriteString("    " + plain.Line(line) + "\n")
		}
		if text.WriteString("\n"); len(listed) > 0 {
			errs = append(errs, report.Markdown(&text, listed))
		}
		errs = append(errs, outfile.Append(a.flags.markdown, text.Bytes()))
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
