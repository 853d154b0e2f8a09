package world

import (
	"slices"
	"sync"

	"github.com/aftershock/aftershock/harness/history"
)

// A faultLog keeps the records of faults apart from the rest of the history, so that
// observers can ask often what is in force.
type faultLog struct {
	record func(lane string, r history.Record) history.Event

	mu      sync.Mutex
	count   int
	perLane map[string]int
	history history.History
	inForce []history.Span
}

// A fault writes the stages of one fault to the history.
type fault struct {
	log  *faultLog
	lane string
	// nthOfLane is the same in every run, unlike the IDs of faults that begin side by side.
	nthOfLane int
	record    history.Fault
	// allDown is called once the fault's node is down, and returns when all those of its step are.
	allDown func()
	// Both are guarded by log.mu.
	hasBit, healed bool
}

func newFaultLog(record func(string, history.Record) history.Event) *faultLog {
	return &faultLog{record: record, perLane: map[string]int{}}
}

// begin numbers a fault, and records nothing yet.
func (l *faultLog) begin(lane string, record history.Fault) *fault {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.count++
	record.ID = l.count
	l.perLane[lane]++
	return &fault{log: l, lane: lane, nthOfLane: l.perLane[lane], record: record, allDown: func() {}}
}

// inject begins a fault that takes effect now.
func (l *faultLog) inject(lane string, record history.Fault) *fault {
	f := l.begin(lane, record)
	f.stage(history.Injected, "")
	return f
}

// at names the node of a fault that waited on several.
func (f *fault) at(node string) {
	f.log.mu.Lock()
	defer f.log.mu.Unlock()
	f.record.Node = node
}

func (f *fault) staysDown() {
	f.log.mu.Lock()
	defer f.log.mu.Unlock()
	f.record.StaysDown = true
}

func (f *fault) bit(proof string, paths ...string) { f.stage(history.Bit, proof, paths...) }
func (f *fault) heal(proof string)                 { f.stage(history.Healed, proof) }

func (f *fault) proven() bool {
	f.log.mu.Lock()
	defer f.log.mu.Unlock()
	return f.hasBit
}

func (f *fault) stage(stage history.Stage, proof string, paths ...string) {
	l := f.log
	l.mu.Lock()
	defer l.mu.Unlock()
	if f.healed && stage == history.Healed {
		return
	}
	f.hasBit = f.hasBit || stage == history.Bit
	f.healed = f.healed || stage == history.Healed
	record := f.record
	record.Stage, record.Proof, record.Paths = stage, proof, paths
	l.history.Events = append(l.history.Events, l.record(f.lane, record))
	l.inForce = nil
}

// active returns the faults that have been injected and have not healed.
func (l *faultLog) active() []history.Span {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.inForce == nil {
		l.inForce = append([]history.Span{}, slices.DeleteFunc(l.history.Faults(), func(s history.Span) bool {
			return s.From == history.Never || s.To != history.Never
		})...)
	}
	return slices.Clone(l.inForce)
}
