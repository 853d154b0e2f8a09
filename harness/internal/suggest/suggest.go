// Package suggest words the error for a name that does not exist.
package suggest

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// maxName is the length past which a name is clipped, and is no misspelling.
	maxName = 80
	// maxCompared bounds the time that one error takes.
	maxCompared = 1000
	// maxListed bounds the names that one error lists.
	maxListed = 60
)

// Unknown returns the error for a name that is not among the known ones. It
// offers the closest, or else lists them.
func Unknown(kind, name string, known []string) error {
	what := fmt.Sprintf("unknown %s %.*q", kind, maxName, name)
	if closest, ok := Closest(name, known); ok {
		return fmt.Errorf("%s; did you mean %q?", what, closest)
	}
	if len(known) == 0 {
		return fmt.Errorf("%s; there is none to choose from, so leave it out", what)
	}
	listed := slices.Sorted(slices.Values(known))
	if len(listed) > maxListed {
		listed = append(listed[:maxListed], "...")
	}
	return fmt.Errorf("%s; use one of: %s", what, strings.Join(listed, ", "))
}

// Closest returns the known name of which name is most likely a misspelling or
// the beginning.
func Closest(name string, known []string) (string, bool) {
	if name == "" || len(name) > maxName || len(known) > maxCompared {
		return "", false
	}
	typed := []rune(strings.ToLower(name))
	allowed := min(3, (len(typed)+2)/3, len(typed)-1)
	best, bestDistance := "", allowed+1
	var completions []string
	for _, k := range known {
		lower := strings.ToLower(k)
		if len(typed) >= 3 && strings.HasPrefix(lower, string(typed)) {
			completions = append(completions, k)
		}
		candidate := []rune(lower)
		if max(len(candidate)-len(typed), len(typed)-len(candidate)) > allowed {
			continue
		}
		if d := distance(typed, candidate); d < bestDistance || d == bestDistance && k < best {
			best, bestDistance = k, d
		}
	}
	if best == "" && len(completions) == 1 {
		best = completions[0]
	}
	return best, best != ""
}

// distance counts the insertions, deletions, changes and swaps of neighbours
// that turn a into b.
func distance(a, b []rune) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range b {
			change := previous[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
