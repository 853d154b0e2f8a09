package operator

import (
	"cmp"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

// A tally is how often an object has been written, and when last.
type tally struct {
	count int
	last  time.Duration
}

// A heldLease has no holder once that node's program has ended.
type heldLease struct {
	object id
	holder string
	// beats counts its renewals and, while it has no holder, the reads by those who wait for it.
	beats int
	// wanted is set once one of those has read it.
	wanted bool
}

// counts only ever rise, so a change in one shows that something has happened.
type counts struct {
	// upsets are exits, faults, and the operator's coming back from them.
	upsets int
	// attempts are writes, whatever came of them.
	attempts int
	// served are requests that succeeded, and renewals those of them that wrote a lease.
	served, reads, renewals int
}

// activity is what the history says so far of the operator's progress.
type activity struct {
	counts
	masks masks
	// next is the first event that has not been read, and args are those of the step that is running.
	next int
	args string

	writes   map[id]tally
	watches  watches
	replicas replicas
	// leases holds the one that each role last wrote, and leader is the operator's node that did.
	leases map[string]heldLease
	leader string
	// polls is set once it has listed the same thing twice.
	polls  bool
	listed map[string]bool
	// failedFor is the longest that one fault has kept failing its operations.
	failedFor    time.Duration
	firstFailure map[int]time.Duration
}

func newActivity(m masks) *activity {
	return &activity{
		masks: m, writes: map[id]tally{}, watches: newWatches(), replicas: replicas{},
		leases: map[string]heldLease{}, listed: map[string]bool{}, firstFailure: map[int]time.Duration{},
	}
}

// catchUp reads what is new in the history, and returns the writes among it that may have taken effect.
func (a *activity) catchUp(h *history.History) (writes []history.Request) {
	for ; a.next < len(h.Events); a.next++ {
		one := &history.History{Events: h.Events[a.next : a.next+1]}
		for _, e := range history.All[history.Request](one) {
			// A write that got no reply may have landed all the same.
			if a.request(e.Value, e.At); isWrite(e.Value) && (succeeded(e.Value) || e.Value.Status == 0) {
				writes = append(writes, e.Value)
			}
		}
		for _, e := range history.All[history.Step](one) {
			a.args = e.Value.Args
		}
		for _, e := range history.All[history.Fault](one) {
			a.fault(e.Value, e.At)
		}
		for _, e := range history.All[history.Start](one) {
			a.replicas.of(e.Lane).started = e.At
		}
		for _, e := range history.All[history.Exit](one) {
			a.ended(e.Lane, e.At, e.Value.Forced)
		}
	}
	return writes
}

func (a *activity) request(q history.Request, at time.Duration) {
	o := objectOf(q)
	if r := a.replicas.of(q.Node); q.Status != 0 && !r.calls {
		r.calls, r.called = true, true
		a.upsets++
	}
	switch {
	case isRead(q):
		a.reads++
	case isWrite(q) && !a.masks.hideObject(o):
		a.attempts++
		a.writes[o] = tally{a.writes[o].count + 1, at}
	}
	if !succeeded(q) {
		return
	}
	a.served++
	switch held, elected := a.leases[roleOf(q.Node)]; {
	case q.Verb == "watch" && a.watches.opened(q.Node, o.Resource):
		a.upsets++
	case q.Verb == "list":
		a.polls, a.listed[q.Node+q.Path] = a.polls || a.listed[q.Node+q.Path], true
	case o.Resource == leases && mutates(q):
		a.renewals++
		a.leases[roleOf(q.Node)] = heldLease{object: o, holder: q.Node, beats: held.beats + 1}
	case elected && o == held.object && held.holder == "":
		a.leases[roleOf(q.Node)] = heldLease{object: o, beats: held.beats + 1, wanted: true}
	}
	if held, elected := a.leases[roleOperator]; held.holder != "" {
		a.leader = held.holder
	} else if !elected && isWrite(q) && roleOf(q.Node) == roleOperator {
		a.leader = q.Node
	}
}

// unled names a role whose leader has ended, and has no successor yet. The renewals of another role would hide that.
func (a *activity) unled() string {
	for role, held := range a.leases {
		if held.holder == "" && len(a.leases) > 1 {
			return role
		}
	}
	return ""
}

func (a *activity) ended(node string, at time.Duration, forced bool) {
	a.upsets++
	a.watches.forget(node)
	if held := a.leases[roleOf(node)]; held.holder == node {
		a.leases[roleOf(node)] = heldLease{object: held.object, beats: held.beats}
	}
	a.replicas.of(node).ended(at, forced)
}

func (a *activity) fault(f history.Fault, at time.Duration) {
	if f.Stage == history.Armed {
		return
	}
	a.upsets++
	a.replicas.excuseExits()
	switch span := (history.Span{Verb: f.Verb}); {
	case f.Stage == history.Bit && harness.Has(span, step.Fails&^step.FillsDisk):
		a.firstFailure[f.ID] = cmp.Or(a.firstFailure[f.ID], at)
		a.failedFor = max(a.failedFor, at-a.firstFailure[f.ID])
	case f.Stage == history.Injected && harness.Has(span, step.LosesUnsynced):
		a.ended(f.Node, at, true)
	case f.Stage == history.Injected:
		a.watches.endBy(f, a.args)
	}
}
