package report

import (
	"regexp"

	"github.com/aftershock/aftershock/harness/internal/outfile"
)

// pageHead is how both pages begin, up to the text of the title.
const pageHead = `^<!doctype html>\s+<html lang="en">\s+<head>\s+<meta charset="utf-8">\s+` +
	`<meta http-equiv="Content-Security-Policy" content="default-src [^>]*sha256-[^>]*>\s+<meta [^>]*>\s+<title>`

// These tell the files that this package wrote from a user's own.
var (
	PageFormat  = outfile.Format{Name: "a report", Start: regexp.MustCompile(pageHead + `[\w ]+: [\w-]+/`)}
	IndexFormat = outfile.Format{Name: "an index page", Start: regexp.MustCompile(pageHead + `Aftershock: `)}
	JUnitFormat = outfile.Format{
		Name: "JUnit XML", Start: regexp.MustCompile(`^<\?xml [^>]*>\s+<testsuites name="aftershock" `),
	}
	// A summary of generated runs starts with indented lines, and may have nothing else.
	MarkdownFormat = outfile.Format{
		Name: "a summary", Start: regexp.MustCompile(`(?m)^## Aftershock$|^    .*\b\d+ inconclusive, |\A\s*\z`),
	}
)
