package nodeapi

import (
	"fmt"
	"path"
	"strings"

	"github.com/aftershock/aftershock/internal/glob"
)

// Glob matches paths relative to a disk. Package glob has the dialect.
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
		if !glob.Valid(element) {
			return fmt.Errorf("path %q: %w", g, path.ErrBadPattern)
		}
	}
	return nil
}

// Match reports whether name fits g. The disk's own directory, ".", fits only "." and "**".
func (g Glob) Match(name string) bool {
	if name == "." {
		return g == "." || g == "**"
	}
	return glob.Match(string(g), name)
}
