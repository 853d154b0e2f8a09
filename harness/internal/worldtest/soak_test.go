package worldtest

import (
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/step"
)

// generate loses the note that the image came with, if the back has a disk.
func generate(*rand.Rand) []harness.Step {
	return []harness.Step{
		step.Crash{Node: "front"},
		step.TruncateFiles{Node: "back", Path: "shipped"},
	}
}

func TestAFindingIsCarriedFromNightToNight(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	night := func(name, previous string, code int, target string) string {
		c := newCommand(t, "")
		c.write("t.yaml", strings.ReplaceAll(target, "IMAGE", notesImage()))
		c.Args = []string{c.Args[0], "soak", "--target", "t.yaml", "--runs", "1", "--parallel", "2", "--json", "--out", filepath.Join(dir, name)}
		if previous != "" {
			c.Args = append(c.Args, "--previous", filepath.Join(dir, previous))
		}
		c.finish(code)
		return c.stderr.String()
	}

	first := night("1", "", judge.ExitViolated, reference)
	assert.Regexp(t, `findings/answers-are-right.yaml: 1 steps, which failed 10 times of 10`, first)
	const line = `  "answers-are-right": why it fails` + "\n"
	require.Contains(t, first, line)

	known := reference + "known:\n" + line
	second := night("2", "1", judge.ExitHeld, known)
	assert.Contains(t, second, "known, still there")
	assert.NotContains(t, second, "shrunk")

	diskless := night("3", "2", judge.ExitHeld, strings.Replace(known, "    disks: [/data]\n", "", 1))
	assert.Contains(t, diskless, "left out   1 steps: truncate-files needs a disk on back, and the target reference lists none")
	assert.Contains(t, diskless, "known, gone, though no fixture was run to confirm that")

	// Its fixture now empties a file that is not the note.
	mended := night("4", "3", judge.ExitHeld, strings.Replace(known, "disks: [/data]", "disks: [/other]\n    files: [{path: /other/shipped, content: x}]", 1))
	assert.Contains(t, mended, "known, gone, and its fixture no longer fails in 3 runs")
}
