//go:build linux && amd64

package clock

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/aftershock/aftershock/images/harness/supervisor/internal/proc"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// settleWithin is how long a script has to reach its program before a skip.
const settleWithin = 5 * time.Second

// untimed are the calls in which a shell or an init waits for its child, or a filter for its input.
var untimed = []int{
	unix.SYS_WAIT4, unix.SYS_WAITID, unix.SYS_PAUSE, unix.SYS_RT_SIGSUSPEND, unix.SYS_RT_SIGTIMEDWAIT,
	unix.SYS_READ, unix.SYS_SPLICE,
}

func (c *Clock) followed() (threads []proc.Thread) {
	c.mu.Lock()
	tids := slices.Sorted(maps.Keys(c.threads))
	c.mu.Unlock()
	for _, tid := range tids {
		if proc.Leads(tid) {
			threads = slices.AppendSeq(threads, proc.Live(tid))
		}
	}
	return threads
}

// isGo knows Go's runtime by two signals that it catches and hardly any other program does.
func isGo(t proc.Thread) bool { return proc.Catches(t.TID, syscall.SIGURG, syscall.SIGSTKFLT) }

// awaitWakeable waits until no thread can have a timer that a skip would pass by.
func (c *Clock) awaitWakeable(ctx context.Context) error {
	for began := time.Now(); ; {
		deaf := slices.DeleteFunc(c.followed(), func(t proc.Thread) bool {
			return isGo(t) || slices.Contains(untimed, proc.Call(t.TID))
		})
		if len(deaf) == 0 {
			return nil
		}
		if time.Since(began) > settleWithin {
			return fmt.Errorf("%w: %s is not a Go program, and a skip would not fire its timers",
				nodeapi.ErrClockBypassed, name(deaf[0].PID))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// wake interrupts the sleeps of Go's threads, which then work out anew how long they have to go.
func (c *Clock) wake() {
	for _, t := range c.followed() {
		if isGo(t) {
			_ = syscall.Tgkill(t.PID, t.TID, syscall.SIGURG) // It fails only if the thread has ended.
		}
	}
}

// name returns the file name of a thread's program.
func name(tid int) string {
	program, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", tid))
	if err != nil {
		return fmt.Sprintf("process %d", tid)
	}
	return program[strings.LastIndex(program, "/")+1:]
}
