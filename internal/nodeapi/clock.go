package nodeapi

import (
	"strings"
	"time"
)

// Clock says how far the application's clocks are from the machine's.
type Clock struct {
	// Skipped is added to every clock, and can only grow. Stepped is added to the wall clock as well.
	Skipped time.Duration `json:"skipped,omitempty"`
	Stepped time.Duration `json:"stepped,omitempty"`
}

// Clocking says whether the application goes by the clock that SetClock moves.
type Clocking string

// The ways in which an application can be started.
const (
	// MachineClock leaves it untraced, on the machine's clock.
	MachineClock Clocking = ""
	// MovableClock traces it and its descendants. The container needs SYS_PTRACE, which the application does not get.
	MovableClock Clocking = "movable"
	// MovableClockAlone is for a Go program that starts no other, and is traced only while it is executed.
	MovableClockAlone Clocking = "movable-alone"
)

// HowBypassed returns what an error that is ErrClockBypassed says beyond that.
func HowBypassed(err error) string {
	return strings.TrimPrefix(err.Error(), ErrClockBypassed.Error()+": ")
}
