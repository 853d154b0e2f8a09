package world

import (
	"slices"
	"sync"

	"github.com/aftershock/aftershock/harness/history"
)

// faults keeps the records of faults apart from the rest of the history, so that
// observers can ask often what is in force.
type faults struct {
	mu      sync.Mutex
	count   int
	perLane map[string]int
	history history.History
	inForce []history.Span
}

// A fault writes the stages of one fault to the history.
type fault struct {
	world *World
	lane  string
	// nthOfLane is the same in every run, unlike the IDs of faults that begin side by side.
	nthOfLane int
	record    history.Fault
	// allDown is called once the fault's node is down, and returns when all those of its step are.
	allDown func()
	// Both are guarded by faults.mu.
	hasBit, healed bool
}

func (w *World) newFault(lane string, record history.Fault) *fault {
	w.faults.mu.Lock()
	defer w.faults.mu.Unlock()
	w.faults.count++
	record.ID = w.faults.count
	w.faults.perLane[lane]++
	return &fault{world: w, lane: lane, nthOfLane: w.faults.perLane[lane], record: record, allDown: func() {}}
}

// inject begins a fault that takes effect now.
func (w *World) inject(lane string, record history.Fault) *fault {
	f := w.newFault(lane, record)
	f.stage(history.Injected, "")
	return f
}

// at names the node of a fault that waited on several.
func (f *fault) at(node string) {
	f.world.faults.mu.Lock()
	defer f.world.faults.mu.Unlock()
	f.record.Node = node
}

func (f *fault) bit(proof string, paths ...string) { f.stage(history.Bit, proof, paths...) }
func (f *fault) heal(proof string)                 { f.stage(history.Healed, proof) }

func (f *fault) proven() bool {
	f.world.faults.mu.Lock()
	defer f.world.faults.mu.Unlock()
	return f.hasBit
}

func (f *fault) stage(stage history.Stage, proof string, paths ...string) {
	all := &f.world.faults
	all.mu.Lock()
	defer all.mu.Unlock()
	if f.healed && stage == history.Healed {
		return
	}
	f.hasBit = f.hasBit || stage == history.Bit
	f.healed = f.healed || stage == history.Healed
	record := f.record
	record.Stage, record.Proof, record.Paths = stage, proof, paths
	all.history.Events = append(all.history.Events, f.world.Record(f.lane, record))
	all.inForce = nil
}

// InForce implements suite.World.
func (w *World) InForce() []history.Span {
	all := &w.faults
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.inForce == nil {
		all.inForce = append([]history.Span{}, slices.DeleteFunc(all.history.Faults(), func(s history.Span) bool {
			return s.From == history.Never || s.To != history.Never
		})...)
	}
	return slices.Clone(all.inForce)
}
