package bench

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/history"
)

// BenchmarkHistory times `aftershock report` on a real run of each suite, grown to two sizes.
func BenchmarkHistory(b *testing.B) {
	for _, f := range founding {
		b.Run(f.suite, func(b *testing.B) {
			dir := aftershock(b, "held", "run", f.fixture, "--cluster", "lite").results[0].Dir
			small, large := grown(b, dir, 100_000), grown(b, dir, 1_000_000)
			var short, long time.Duration
			for b.Loop() {
				short += aftershock(b, "held", "report", small).toEnd
				long += aftershock(b, "held", "report", large).toEnd
			}
			compare(b, long.Seconds()/float64(b.N), "s/1M-events", short.Seconds()/float64(b.N), "s/100k-events")
		})
	}
}

// unbounded holds the kinds of event that grow with a run's time. The others grow with its steps.
var unbounded = []string{history.Log("").Kind(), history.Request{}.Kind(), "configdeferral.poll", "configdeferral.sight"}

// grown copies a run, with each such event repeated until there are about so many in all.
func grown(b *testing.B, dir string, events int) string {
	copied := b.TempDir()
	require.NoError(b, os.CopyFS(copied, os.DirFS(dir)))
	path := filepath.Join(copied, "history.jsonl")
	text, err := os.ReadFile(path)
	require.NoError(b, err)
	lines := slices.Collect(bytes.Lines(text))
	var seen []int
	for i, line := range lines {
		var e history.Event
		require.NoError(b, json.Unmarshal(line, &e))
		if slices.Contains(unbounded, e.Kind) {
			seen = append(seen, i)
		}
	}
	for _, i := range seen {
		lines[i] = bytes.Repeat(lines[i], events/len(seen))
	}
	require.NoError(b, os.WriteFile(path, slices.Concat(lines...), 0o644))
	return copied
}
