// Package secret keeps the data of Secrets, and values from the environment, out of all that is saved or shown.
package secret

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/target"
	"github.com/aftershock/aftershock/harness/internal/yamlfile"
)

const (
	// minText is the length below which a value cannot be told from other text.
	minText = 4
	// minInWord is the length from which letters alone, or digits alone, are found within a longer word too.
	minInWord = 8
	// minPart is the length from which a part of a value counts, for a text may be cut or wrapped anywhere.
	minPart = 2 * anchorSize
	// A long spelling is indexed by its successive anchors, so every such part holds a whole one.
	anchorSize = 8
	// maxPerAnchor bounds the work for a value that repeats itself.
	maxPerAnchor = 16
)

// A Set is the values to hide. The zero value hides nothing.
type Set struct {
	tokens  map[string]string
	short   []spelling
	anchors map[string][]anchor
}

// A spelling is one way to write a value, and the token that takes its place.
type spelling struct{ text, token string }

type anchor struct {
	spelling
	offset int
}

// Of returns what a run must hide: the variables that its scenario and its target use, and their Secrets' data.
func Of(sc *scenario.Scenario, t *target.Target) *Set {
	s := Variables(sc, t)
	for _, line := range sc.Steps {
		s.AddData(yamlfile.Encode(scenario.Resolve(line.Step)))
	}
	s.addData(t.Private.SecretData)
	return s
}

// Variables returns the part of that which comes from the environment. Each value's token is its placeholder.
func Variables(sc *scenario.Scenario, t *target.Target) *Set {
	s := &Set{}
	for _, name := range slices.Concat(t.Private.Variables, yamlfile.Encode([]any{sc.Options, sc.Steps}).Variables()) {
		s.add(os.Getenv(name), "${env."+name+"}")
	}
	return s
}

// AddData adds the data of the Secrets at or under n.
func (s *Set) AddData(n *yamlfile.Node) { s.addData(scenario.SecretData(n)) }

// addData gives values that differ tokens that differ, so that a history still shows which are equal.
func (s *Set) addData(values []string) {
	for _, value := range values {
		s.add(value, fmt.Sprintf("[redacted %d]", len(s.tokens)+1))
	}
}

func (s *Set) add(value, token string) {
	if s.tokens == nil {
		s.tokens, s.anchors = map[string]string{}, map[string][]anchor{}
	}
	if value == "" || s.tokens[value] != "" {
		return
	}
	s.tokens[value] = token
	for _, text := range spellings(value) {
		if len(text) < minPart {
			s.short = append(s.short, spelling{text, token})
			continue
		}
		for i := 0; i+anchorSize <= len(text); i += anchorSize {
			if key := text[i : i+anchorSize]; len(s.anchors[key]) < maxPerAnchor {
				s.anchors[key] = append(s.anchors[key], anchor{spelling{text, token}, i})
			}
		}
	}
}

// Empty reports that there is nothing to hide. A nil set is empty.
func (s *Set) Empty() bool { return s == nil || len(s.tokens) == 0 }

// A match is a stretch of a text that must go.
type match struct {
	from, to int
	token    string
}

// Text returns text with a token in the place of each value.
func (s *Set) Text(text string) string {
	if s.Empty() {
		return text
	}
	matches := append(s.findShort(text), s.findLong(text)...)
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Or(a.from-b.from, b.to-a.to) })
	var b strings.Builder
	done := 0
	for _, m := range matches {
		if m.from >= done {
			b.WriteString(text[done:m.from] + m.token)
		}
		done = max(done, m.to)
	}
	return b.String() + text[done:]
}

func (s *Set) findShort(text string) (matches []match) {
	for _, sp := range s.short {
		for from := 0; ; from++ {
			i := strings.Index(text[from:], sp.text)
			if i < 0 {
				break
			}
			from += i
			if m := (match{from, from + len(sp.text), sp.token}); !inLongerWord(text, m) {
				matches = append(matches, m)
			}
		}
	}
	return matches
}

const letters, digits = "abcdefghijklmnopqrstuvwxyz", "0123456789"

// inLongerWord reports a match such as "user" in "users", or 5432 in 15432.
func inLongerWord(text string, m match) bool {
	found, before, after := text[m.from:m.to], text[:m.from], text[m.to:]
	if strings.HasSuffix(before, `\n`) || strings.HasSuffix(before, `\t`) {
		before = ""
	}
	return len(found) < minInWord && slices.ContainsFunc([]string{letters, digits}, func(class string) bool {
		return strings.Trim(found, class) == "" &&
			(strings.TrimRight(before, class) != before || strings.TrimLeft(after, class) != after)
	})
}

func (s *Set) findLong(text string) (matches []match) {
	covered := 0
	for i := 0; i+anchorSize <= len(text); i++ {
		if i+anchorSize <= covered-minPart {
			continue
		}
		for _, a := range s.anchors[text[i:i+anchorSize]] {
			from, to, shift := i, i, a.offset-i
			for from > 0 && from+shift > 0 && text[from-1] == a.text[from-1+shift] {
				from--
			}
			for to < len(text) && to+shift < len(a.text) && text[to] == a.text[to+shift] {
				to++
			}
			if to-from >= minPart {
				matches, covered = append(matches, match{from, to, a.token}), max(covered, to)
			}
		}
	}
	return matches
}
