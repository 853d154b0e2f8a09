package worldtest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/internal/judge"
)

func TestANodeMustWorkAgainAfterAFault(t *testing.T) {
	t.Parallel()
	stranger := notesImage() + "-stranger"
	if !testing.Short() {
		_, err := docker(nil, "tag", notesImage(), stranger)
		require.NoError(t, err)
		t.Cleanup(func() { _, _ = docker(nil, "image", "rm", stranger) })
	}
	for name, test := range map[string]struct {
		fate   string
		blamed bool
		code   int
	}{
		"it hangs":                       {"hang", true, judge.ExitViolated},
		"it exits at once":               {"exit", true, judge.ExitViolated},
		"it passes its probe and exits":  {"flap", true, judge.ExitViolated},
		"it works for a while and exits": {"linger", true, judge.ExitViolated},
		"it starts more slowly":          {"dawdle", false, judge.ExitHeld},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCommand(t, `call: {node: back, path: "/write?name=fate&text=`+test.fate+`"}, crash: {node: back}`, "--target", "quick.yaml")
			c.write("quick.yaml", strings.NewReplacer("IMAGE", stranger, "{port: http}", "{port: http, within: 5s}").Replace(reference))
			result := c.finish(test.code)
			assert.Equal(t, test.blamed, result.Shows("recovers/does not stay up and ready"))
			assert.Positive(t, result.Evidence["recovers"])
			assert.Empty(t, result.Cause)
		})
	}
}
