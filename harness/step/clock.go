package step

import "time"

// MaxClockMove is the furthest that a clock can be from the true time. The harness's certificates and tokens outlast it.
const MaxClockMove = 100 * 24 * time.Hour

// SetClock steps a node's wall clock, as NTP or a flat battery does. Its timers do not notice.
type SetClock struct {
	Node string        `yaml:"node" refers:"node" doc:"The node."`
	By   time.Duration `yaml:"by,omitempty" min:"-2400h" max:"2400h" doc:"How far, either way. If left out, the clock is put right."`
}

// SkipTime moves all the clocks of all nodes, and the API server's, forwards together, so that timers fire.
type SkipTime struct {
	By time.Duration `yaml:"by" min:"1ms" max:"2400h" doc:"How far."`
}

func (SetClock) Verb() string { return "set-clock" }
func (SkipTime) Verb() string { return "skip-time" }
