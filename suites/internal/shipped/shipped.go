// Package shipped gives the suites the fixtures and target files that are built into the program.
package shipped

import (
	"io/fs"

	"github.com/aftershock/aftershock"
)

// Fixtures holds each fixture as SUITE/NAME.yaml.
func Fixtures() fs.FS {
	fixtures, _ := fs.Sub(aftershock.Source, "fixtures") // It refuses only a malformed name.
	return fixtures
}

// Target returns the text of each targets/NAME.yaml under its name, as a suite's Targets takes it.
func Target(names ...string) map[string][]byte {
	texts := map[string][]byte{}
	for _, name := range names {
		text, err := aftershock.Source.ReadFile("targets/" + name + ".yaml")
		if err != nil {
			panic(err)
		}
		texts[name] = text
	}
	return texts
}
