package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The real programs are not at hand, so this is as far as their targets and examples can be taken.
func TestEachBuiltInTargetIsListedAndFitsItsExamples(t *testing.T) {
	page, found := read(t, "docs/targets.md"), 0
	for _, s := range suites() {
		for name := range s.Targets {
			found++
			assert.Regexp(t, "(?m)^\\| `"+s.Name+"` \\|.*`"+name+"`", page)
			assert.Contains(t, string(aftershock(t, "validate", "--target", name, s.Name)), "ok  "+name+"\n")
			examples := inCheckout(t, "examples/"+name)
			if _, err := os.Stat(examples); err == nil {
				out := string(aftershock(t, "validate", "--target", name, examples))
				assert.Contains(t, out, "ok  "+s.Name+"/")
				assert.NotContains(t, out, "skipped")
			}
		}
	}
	files, err := os.ReadDir(inCheckout(t, "targets"))
	require.NoError(t, err)
	assert.Len(t, files, found, "a file in targets is built into no suite")
}
