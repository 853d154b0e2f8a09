package nodeapi

import (
	"fmt"
	"path"
	"strings"
)

// Glob matches paths relative to a disk. Each element is a pattern of
// path.Match, or "**" for any number of elements, none included.
type Glob string

// Validate reports a pattern that is malformed or could never match.
func (g Glob) Validate() error {
	if g == "." {
		return nil
	}
	for element := range strings.SplitSeq(string(g), "/") {
		if element == "" || element == "." || element == ".." {
			return fmt.Errorf("path %q must be relative to the disk with no empty, . or .. element, such as state/*.json or **/db", g)
		}
		if _, err := path.Match(element, ""); err != nil {
			return fmt.Errorf("path %q: %w", g, err)
		}
	}
	return nil
}

// Match reports whether name fits g. The disk's own directory, ".", fits only "." and "**".
func (g Glob) Match(name string) bool {
	if name == "." {
		return g == "." || g == "**"
	}
	return matchElements(strings.Split(string(g), "/"), strings.Split(name, "/"))
}

func matchElements(pattern, name []string) bool {
	if len(pattern) == 0 {
		return len(name) == 0
	}
	if pattern[0] == "**" {
		return matchElements(pattern[1:], name) || len(name) > 0 && matchElements(pattern, name[1:])
	}
	if len(name) == 0 {
		return false
	}
	ok, _ := path.Match(pattern[0], name[0]) // A malformed pattern matches nothing.
	return ok && matchElements(pattern[1:], name[1:])
}
