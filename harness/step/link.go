package step

import (
	"errors"
	"time"
)

// Partition cuts a link until it is healed.
type Partition struct {
	Link      string `yaml:"link" refers:"link" doc:"The link."`
	Node      string `yaml:"node,omitempty" refers:"node" doc:"Only the routes from or to this node."`
	Mode      string `yaml:"mode,omitempty" enum:"stall,refuse" doc:"A stall (the default) is silent and resumes with no byte lost. A refusal closes connections and turns new ones away."`
	Direction string `yaml:"direction,omitempty" enum:"both,to-server,to-client" doc:"Which bytes a stall stops; both if left out."`
}

// Validate rejects a refusal in one direction.
func (p Partition) Validate() error {
	if p.Mode == "refuse" && p.Direction != "" && p.Direction != "both" {
		return errors.New("a refusal has no direction; remove direction, or use mode: stall")
	}
	return nil
}

// Heal ends a link's partitions, latency and bandwidth limit.
type Heal struct {
	Link string `yaml:"link" refers:"link" doc:"The link."`
	Node string `yaml:"node,omitempty" refers:"node" doc:"Only the routes from or to this node."`
}

// Reset breaks a link's open connections with a TCP reset.
type Reset struct {
	Link string `yaml:"link" refers:"link" doc:"The link."`
	Node string `yaml:"node,omitempty" refers:"node" doc:"Only the routes from or to this node."`
}

// Latency delays a link's bytes until it is healed.
type Latency struct {
	Link   string        `yaml:"link" refers:"link" doc:"The link."`
	Node   string        `yaml:"node,omitempty" refers:"node" doc:"Only the routes from or to this node."`
	Delay  time.Duration `yaml:"delay" doc:"The delay in each direction."`
	Jitter time.Duration `yaml:"jitter,omitempty" doc:"How far the delay may vary either way."`
}

// Validate rejects a delay that could be nothing, or that a probe could not wait out.
func (l Latency) Validate() error {
	if l.Delay < time.Millisecond || l.Delay > 10*time.Second || l.Jitter > l.Delay {
		return errors.New("give a delay from 1ms to 10s (for more, use a partition), and a jitter no greater than the delay")
	}
	return nil
}

// Bandwidth limits a link's rate until it is healed.
type Bandwidth struct {
	Link        string `yaml:"link" refers:"link" doc:"The link."`
	Node        string `yaml:"node,omitempty" refers:"node" doc:"Only the routes from or to this node."`
	KBPerSecond int    `yaml:"kb-per-second" min:"1" max:"1000000" doc:"The limit in each direction, over all connections together."`
}

func (Partition) Verb() string { return "partition" }
func (Heal) Verb() string      { return "heal" }
func (Reset) Verb() string     { return "reset" }
func (Latency) Verb() string   { return "latency" }
func (Bandwidth) Verb() string { return "bandwidth" }
