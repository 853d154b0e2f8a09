package bench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"os"
	"runtime"
	"strconv"
	"testing"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/require"
)

// watched is the mode in which the command line says, once it has ended, what it still holds.
const watched = "watched"

// held is a process's goroutines and open files.
type held struct{ Goroutines, Files int }

func watchedCommandLine() int {
	code := commandLine()
	self, err := process.NewProcess(int32(os.Getpid()))
	if err != nil {
		panic(err)
	}
	files, err := self.NumFDs()
	if err != nil {
		panic(err)
	}
	_ = json.NewEncoder(os.Stdout).Encode(held{Goroutines: runtime.NumGoroutine(), Files: int(files)})
	return code
}

const (
	early, late = 100, 1000
	// window is how many runs a figure is the peak of, since memory rises and falls with each collection.
	window = 50
)

// BenchmarkMemory follows the resident memory of one soak. The goroutines and files
// that are left at its end would be in the hundreds if runs leaked them.
func BenchmarkMemory(b *testing.B) {
	for b.Loop() {
		cmd := command(b, watched, "soak", "--suite", "cache", "--cluster", "lite", "--seed", "2", "--runs", strconv.Itoa(late), "--shrink", "0")
		var stderr bytes.Buffer
		cmd.Stderr = &stderr
		stdout, err := cmd.StdoutPipe()
		require.NoError(b, err)
		require.NoError(b, cmd.Start())
		soak, err := process.NewProcess(int32(cmd.Process.Pid))
		require.NoError(b, err)

		lines := json.NewDecoder(bufio.NewReader(stdout))
		peaks, verdicts := map[int]float64{}, map[string]float64{}
		for run := range late {
			var r result
			require.NoError(b, lines.Decode(&r))
			if verdicts[r.Verdict]++; r.Verdict != "held" {
				b.Log(r.Fixture, r.Verdict, r.Cause)
			}
			memory, err := soak.MemoryInfo()
			require.NoError(b, err)
			peaks[run/window] = max(peaks[run/window], float64(memory.RSS)/1e6)
		}
		var left held
		require.NoError(b, lines.Decode(&left))
		_ = cmd.Wait() // The verdicts say more than the exit code.

		compare(b, peaks[late/window-1], "MB-after-1000", peaks[early/window-1], "MB-after-100")
		b.ReportMetric(float64(left.Goroutines), "goroutines-left")
		b.ReportMetric(float64(left.Files), "files-left")
		b.ReportMetric(verdicts["violated"], "violated")
		b.ReportMetric(verdicts["inconclusive"], "inconclusive")
	}
}
