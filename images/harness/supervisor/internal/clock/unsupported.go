//go:build linux && !amd64

package clock

import (
	"context"
	"fmt"
	"runtime"
	"syscall"

	"github.com/aftershock/aftershock/internal/nodeapi"
)

// Clock stays at the machine's time, since there are no stubs for this architecture.
type Clock struct{}

// New returns a clock that refuses to move.
func New(*nodeapi.Journal) (*Clock, error) { return new(Clock), nil }

// Set refuses all but the machine's time.
func (*Clock) Set(_ context.Context, to nodeapi.Clock, _ func()) error {
	if to.Skipped == 0 && to.Stepped == 0 {
		return nil
	}
	return fmt.Errorf("%w: clocks move only on amd64, and this is %s", nodeapi.ErrClockBypassed, runtime.GOARCH)
}

// Follow traces nothing.
func (*Clock) Follow(int, bool) bool { return false }

// Waited has nothing to do.
func (*Clock) Waited(int, syscall.WaitStatus) {}

// Divert diverts nothing.
func Divert() error { return nil }
