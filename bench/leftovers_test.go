package bench

import (
	"encoding/json"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/require"
)

// watched is the mode in which the command line says, once it has ended, what it still holds.
const watched = "watched"

// held is a process's goroutines and open files. They would be in the hundreds if runs leaked them.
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

// onEngine counts the containers, networks and volumes, whoever made them.
func onEngine(b *testing.B) (count int) {
	b.Helper()
	for _, list := range [][]string{{"ps", "-aq"}, {"network", "ls", "-q"}, {"volume", "ls", "-q"}} {
		ids, err := exec.CommandContext(b.Context(), "docker", list...).Output()
		require.NoError(b, err)
		count += len(strings.Fields(string(ids)))
	}
	return count
}
