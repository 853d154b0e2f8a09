package suggest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUnknown(t *testing.T) {
	known := []string{"reboot", "heal", "partition", "pause", "power-cut"}
	const list = "use one of: heal, partition, pause, power-cut, reboot"
	for name, want := range map[string]string{
		"partiton":  `unknown step "partiton"; did you mean "partition"?`,
		"hael":      `unknown step "hael"; did you mean "heal"?`,
		"Power_Cut": `unknown step "Power_Cut"; did you mean "power-cut"?`,
		"power":     `unknown step "power"; did you mean "power-cut"?`,
		"explode":   `unknown step "explode"; ` + list,
		"":          `unknown step ""; ` + list,
		"\x1b[2J":   `unknown step "\x1b[2J"; ` + list,
	} {
		require.EqualError(t, Unknown("step", name, known), want)
	}
	assert.Equal(t, "reboot", known[0], "the caller's list keeps its order")
	require.EqualError(t, Unknown("defect", "x", nil), `unknown defect "x"; there is none to choose from, so leave it out`)
	assert.Less(t, len(Unknown("step", strings.Repeat("x", 1e6), known).Error()), 200)
}
