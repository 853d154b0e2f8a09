// Package plain keeps other people's text from acting on whatever shows it.
package plain

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line spells out line breaks, terminal escapes and all else that is not
// graphic, as Go would in a string.
func Line(text string) string { return spell(text, "") }

// Lines is like Line, but keeps line breaks and tabs.
func Lines(text string) string { return spell(text, "\n\t") }

func spell(text, keep string) string {
	hidden := func(r rune) bool { return !unicode.IsGraphic(r) && !strings.ContainsRune(keep, r) }
	if utf8.ValidString(text) && !strings.ContainsFunc(text, hidden) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if hidden(r) {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
