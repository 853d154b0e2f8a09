package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// rounds are five steps of work each, on the objects of one number.
var rounds = map[string]string{
	"cache": `  - create: {resource: configmaps, name: c%[1]d}
  - list: {resource: configmaps}
  - update: {resource: configmaps, name: c%[1]d}
  - get: {resource: configmaps, name: c%[1]d}
  - delete: {resource: configmaps, name: c%[1]d}
`,
	"consumers": `  - put-consumer: {name: first-%[1]d, key: key-%[1]d}
  - put-consumer: {name: second-%[1]d, key: key-%[1]d}
  - await-verdict: {name: second-%[1]d}
  - delete-consumer: {name: first-%[1]d}
  - delete-consumer: {name: second-%[1]d}
`,
}

// BenchmarkSteps times `aftershock report` on a real run of 1,000 steps, and on one of 100.
func BenchmarkSteps(b *testing.B) {
	for suite, round := range rounds {
		b.Run(suite, func(b *testing.B) {
			run := func(steps int) string {
				text := fmt.Appendf(nil, "version: 1\nname: long\nsuite: %s\nsteps:\n", suite)
				for i := range steps / 5 {
					text = fmt.Appendf(text, round, i%10)
				}
				path := filepath.Join(b.TempDir(), "long.yaml")
				require.NoError(b, os.WriteFile(path, text, 0o644))
				return aftershock(b, "held", "run", path, "--cluster", "lite").results[0].Dir
			}
			small, large := run(100), run(1000)
			var short, long time.Duration
			for b.Loop() {
				short += aftershock(b, "held", "report", small).toEnd
				long += aftershock(b, "held", "report", large).toEnd
			}
			compare(b, long.Seconds()/float64(b.N), "s/1000-steps", short.Seconds()/float64(b.N), "s/100-steps")
		})
	}
}
