package harness

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// go doc shows nothing of a type that is declared in an internal package.
func TestThePublicAPINamesNoInternalType(t *testing.T) {
	goTool := func(args ...string) string {
		out, err := exec.CommandContext(t.Context(), "go", args...).Output()
		require.NoError(t, err)
		return string(out)
	}
	internal := strings.Join(strings.Fields(goTool("list", "-f", "{{.Name}}", "./internal/...", "../internal/...")), "|")
	declaration := regexp.MustCompile(`(?m)^(?:[a-z]|\t\w).*\b(?:` + internal + `)\.[A-Z]\w*`)
	var found []string
	for _, pkg := range []string{".", "./suite", "./step", "./history", "./draw"} {
		found = append(found, declaration.FindAllString(goTool("doc", "-all", pkg), -1)...)
	}
	assert.Equal(t, []string{"func Steps(r *rand.Rand, choices []faults.Choice"}, found, "only the harness calls draw.Steps")
}
