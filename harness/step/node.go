package step

// A Trigger arms a fault of a node: the step returns at once, and the fault
// fires when the node reaches a matching operation.
type Trigger struct {
	Name    string        `yaml:"name,omitempty" names:"trap" doc:"A name for await-hit and release to use."`
	Disk    *DiskMatch    `yaml:"disk,omitempty" doc:"An operation on the node's disk."`
	Request *RequestMatch `yaml:"request,omitempty" doc:"A request from or to the node."`
	When    string        `yaml:"when,omitempty" enum:"before,after" doc:"Just before the operation takes effect (the default), or just after."`
}

// Crash kills a node's processes and starts its program again. Unsynced writes are kept.
type Crash struct {
	Node string   `yaml:"node" refers:"node" doc:"The node."`
	At   *Trigger `yaml:"at,omitempty" doc:"Fire at an operation, not now."`
}

// Reboot shuts a node down in order and boots it again. Its links are dark meanwhile.
type Reboot struct {
	Node   string   `yaml:"node" refers:"node" doc:"The node."`
	Reason string   `yaml:"reason,omitempty" doc:"The boot reason that the program is given, such as watchdog; reboot if left out."`
	At     *Trigger `yaml:"at,omitempty" doc:"Fire at an operation, not now."`
}

// PowerCut kills a node's container and boots it again. Peers see no close.
type PowerCut struct {
	Node     string   `yaml:"node" refers:"node" doc:"The node."`
	Keep     string   `yaml:"keep,omitempty" enum:"nothing,names,torn" doc:"What survives of that which was not synced: nothing (the default), names without their data, or all but the end of the last write."`
	StayDown bool     `yaml:"stay-down,omitempty" doc:"Leave the power off until start, or the healing."`
	At       *Trigger `yaml:"at,omitempty" doc:"Fire at an operation, not now."`
}

// Start gives a node that stays down its power back.
type Start struct {
	Node string `yaml:"node" refers:"node" doc:"The node."`
}

// Pause stops a node's processes until it is resumed. Its connections stay open.
type Pause struct {
	Node string   `yaml:"node" refers:"node" doc:"The node."`
	At   *Trigger `yaml:"at,omitempty" doc:"Fire at an operation, not now."`
}

// Resume lets a paused node go on.
type Resume struct {
	Node string `yaml:"node" refers:"node" doc:"The node."`
}

// AwaitReady waits until a node passes its readiness probe. The steps that
// restart a node do not wait for that, as a fault may keep it from being ready.
type AwaitReady struct {
	Node string `yaml:"node" refers:"node" doc:"The node."`
}

func (Crash) Verb() string      { return "crash" }
func (Reboot) Verb() string     { return "reboot" }
func (PowerCut) Verb() string   { return "power-cut" }
func (Start) Verb() string      { return "start" }
func (Pause) Verb() string      { return "pause" }
func (Resume) Verb() string     { return "resume" }
func (AwaitReady) Verb() string { return "await-ready" }
