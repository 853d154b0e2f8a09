// Package glob matches the paths of files and of URLs, in the dialect of path.Match with "**" for any number of
// elements, none included.
package glob

import (
	"regexp"

	"github.com/bmatcuk/doublestar/v4"
)

// extras finds what is special to doublestar but plain text in a fixture, and steps over what is escaped.
var extras = regexp.MustCompile(`\\(.)|([{}!])`)

func quoteExtras(pattern string) string { return extras.ReplaceAllString(pattern, `\$1$2`) }

// Valid reports whether a pattern is well formed.
func Valid(pattern string) bool { return doublestar.ValidatePattern(quoteExtras(pattern)) }

// Match reports whether a path fits a valid pattern.
func Match(pattern, path string) bool { return doublestar.MatchUnvalidated(quoteExtras(pattern), path) }
