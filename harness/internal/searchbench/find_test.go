package searchbench

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkFind prints, for each defect or those in DEFECTS, the number of the first soak run that violates an invariant.
func BenchmarkFind(tb *testing.B) {
	b := newBench(tb, 150)
	var all []hunt
	var names []string
	for _, ref := range references {
		subject := b.subject(ref.suite)
		for _, defect := range slices.Sorted(maps.Keys(subject.Reference.Defects)) {
			if names = append(names, defect); picked("DEFECTS", defect) {
				all = append(all, hunt{name: defect, subject: subject, defects: []string{defect}})
			}
		}
	}
	require.Subset(b, names, strings.Fields(os.Getenv("DEFECTS")), "DEFECTS has a name that 'aftershock list' does not show")
	b.soakAll(all)
}
