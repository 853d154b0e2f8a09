package report

import (
	"fmt"
	"html"
	"io"
	"strings"
	"unicode"

	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/plain"
)

// GitHub drops a job summary of more than 1 MiB. These keep ours below that,
// even if every character needs escaping.
const (
	maxUnfolded = 10
	maxEvidence = 6000
	maxRows     = 200
	maxInline   = 240
)

// Markdown writes a summary for a CI job's page: the runs that need attention,
// each with its evidence, and then a table of all.
func Markdown(w io.Writer, results []*judge.Result) error {
	var b strings.Builder
	fmt.Fprintf(&b, "## Aftershock\n\n%s.\n", total(results))
	sorted := byStanding(results)
	for _, r := range sorted[:min(len(sorted), maxUnfolded)] {
		if standingOf(r) > known {
			break
		}
		fmt.Fprintf(&b, "\n### %s: %s\n\n%s\n\n", inline(strings.ToUpper(label(r))), inline(r.Suite+"/"+title(r)), inline(sentence(r)))
		// No Markdown is read inside <pre>, and escaped text cannot close it.
		fmt.Fprintf(&b, "<pre>\n%s</pre>\n", html.EscapeString(clip(evidence(r), maxEvidence)))
	}
	if len(sorted) > 0 {
		b.WriteString("\n| Verdict | Run | Violated | Seconds |\n|---|---|---|--:|\n")
	}
	for _, r := range sorted[:min(len(sorted), maxRows)] {
		verdict := inline(label(r))
		if standingOf(r) < known {
			verdict = "**" + verdict + "**"
		}
		if r.Verdict == judge.Skipped {
			verdict += ": " + inline(r.Cause)
		} else if len(r.Unchecked) > 0 {
			verdict += "; not checked: " + inline(strings.Join(r.NotChecked(), ", "))
		}
		fmt.Fprintf(&b, "| %s | %s | %s | %.1f |\n", verdict, inline(r.Suite+"/"+title(r)), inline(strings.Join(r.Violated, ", ")), r.Seconds)
	}
	if len(sorted) > maxRows {
		fmt.Fprintf(&b, "\nThe index page lists %s besides.\n", count(len(sorted)-maxRows, "run"))
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// inline makes text safe within a line or a table's cell. A character reference
// is never markup, whatever surrounds it.
func inline(text string) string {
	var b strings.Builder
	var previous rune
	for _, r := range clip(plain.Line(text), maxInline) {
		// The dot of "www." would start a link.
		harmless := r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" -/,", r) || r == '.' && unicode.ToLower(previous) != 'w'
		if harmless {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "&#%d;", r)
		}
		previous = r
	}
	return b.String()
}

func clip(text string, most int) string {
	if clipped := fmt.Sprintf("%.*s", most, text); len(clipped) < len(text) {
		return clipped + "…"
	}
	return text
}
