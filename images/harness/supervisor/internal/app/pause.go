//go:build linux

package app

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/aftershock/aftershock/images/harness/supervisor/internal/proc"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// Pause stops every thread, and returns the processes once /proc shows that none can run.
func (a *App) Pause(ctx context.Context) ([]nodeapi.Process, error) {
	signalled := map[int]bool{}
	for {
		threads := proc.Threads()
		if len(threads) == 0 || a.PID() == 0 {
			return nil, nodeapi.ErrNotRunning
		}
		// A thread that waits in the kernel, for a hold or for its tracer, stops before it runs its own code again.
		running := slices.DeleteFunc(threads, func(t proc.Thread) bool {
			return t.State == "T" || (t.State == "t" || t.State == "D") && signalled[t.TID]
		})
		if len(running) == 0 {
			return proc.Processes(), nil
		}
		// A signal to the process could go to a held thread, and the others would run on.
		for _, t := range running {
			signalled[t.TID] = syscall.Tgkill(t.PID, t.TID, syscall.SIGSTOP) == nil
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("wait for threads %v to stop: %w", running, ctx.Err())
		case <-time.After(pollInterval):
		}
	}
}

// Resume continues every process. The kernel wakes them before the call returns.
func (a *App) Resume() []nodeapi.Process {
	signalAll(syscall.SIGCONT)
	return proc.Processes()
}
