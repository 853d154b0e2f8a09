// Package switches reads the flags that turn on a list of named things.
package switches

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Board holds switches by name.
type Board map[string]*bool

// TurnOn sets those of a list, which commas or spaces divide and which may be empty. An error calls them what.
func (b Board) TurnOn(what, list string) error {
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		on, ok := b[name]
		if !ok {
			return fmt.Errorf("unknown %s %q: choose from %s", what, name, b)
		}
		*on = true
	}
	return nil
}

// String lists the names, and not which are on.
func (b Board) String() string { return strings.Join(slices.Sorted(maps.Keys(b)), ", ") }
