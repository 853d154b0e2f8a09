package report

import (
	"encoding/xml"
	"fmt"
	"io"

	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/plain"
)

type junitFile struct {
	XMLName xml.Name `xml:"testsuites"`
	junitTotals
	Suites []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitTotals
	// The xUnit schema allows no such count on the file.
	Skipped int         `xml:"skipped,attr"`
	Cases   []junitCase `xml:"testcase"`
}

type junitTotals struct {
	Name     string  `xml:"name,attr"`
	Tests    int     `xml:"tests,attr"`
	Failures int     `xml:"failures,attr"`
	Errors   int     `xml:"errors,attr"`
	Time     seconds `xml:"time,attr"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    seconds       `xml:"time,attr"`
	Failure *junitOutcome `xml:"failure"`
	Error   *junitOutcome `xml:"error"`
	Skipped *junitOutcome `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// seconds are written with no exponent, which some readers do not take.
type seconds float64

func (s seconds) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%.3f", float64(s)), nil }

// JUnit writes a test case for each run: a failure if it calls for exit code 1,
// and an error if it is inconclusive.
func JUnit(w io.Writer, results []*judge.Result) error {
	file := junitFile{junitTotals: junitTotals{Name: "aftershock"}}
	suites := map[string]*junitSuite{}
	repeats := map[[2]string]int{}
	for _, r := range results {
		suite := suites[r.Suite]
		if suite == nil {
			suite = &junitSuite{junitTotals: junitTotals{Name: plain.Line(r.Suite)}}
			suites[r.Suite] = suite
			file.Suites = append(file.Suites, suite)
		}
		c := testCase(r)
		// Readers fold cases of one name into one, which could hide a failure.
		key := [2]string{c.Class, c.Name}
		if repeats[key]++; repeats[key] > 1 {
			c.Name += fmt.Sprintf(" (run %d)", repeats[key])
		}
		suite.Cases = append(suite.Cases, c)
		if c.Skipped != nil {
			suite.Skipped++
		}
		suite.add(c)
		file.add(c)
	}
	text, err := xml.MarshalIndent(file, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	return err
}

func testCase(r *judge.Result) junitCase {
	c := junitCase{Name: plain.Line(title(r)), Class: plain.Line(r.Suite), Time: seconds(r.Seconds)}
	outcome := &junitOutcome{Message: plain.Line(sentence(r)), Type: label(r), Text: evidence(r)}
	switch standingOf(r) {
	case failed:
		c.Failure = outcome
	case doubtful:
		c.Error = outcome
	case skipped:
		c.Skipped = &junitOutcome{Message: outcome.Message}
	case known, passed:
		c.Output = outcome.Message + "\n" + outcome.Text
	}
	return c
}

func (t *junitTotals) add(c junitCase) {
	t.Tests++
	t.Time += c.Time
	switch {
	case c.Failure != nil:
		t.Failures++
	case c.Error != nil:
		t.Errors++
	}
}
