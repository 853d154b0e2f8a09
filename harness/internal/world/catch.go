package world

import (
	"context"
	"fmt"
	"slices"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/internal/linkapi"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

func (ts *traps) caughtOnDisk(n *node, e nodeapi.Event) {
	proof := "held " + e.Operation.String()
	if e.Kind == nodeapi.EventFailed {
		proof = fmt.Sprintf("failed %s with %s", e.Operation, e.Errno)
	}
	ts.caught(n.name, proof, operationPaths(*e.Operation), linkapi.Request{}, func(p *place) bool {
		return p.node == n && (p.id == e.Rule || p.fillsDisk() && e.Rule == "")
	})
}

func (ts *traps) caughtOnLink(r *route, e linkapi.Event) {
	proof := fmt.Sprintf("caught %s %s", e.Request.Method, e.Request.Path)
	if e.Action == linkapi.FreezeView {
		proof = fmt.Sprintf("a stale %s hid %s", e.Request.Verb, describeEvent(e))
	} else if e.Object != nil {
		proof = "caught " + describeEvent(e)
	}
	ts.caught(r.from.name, proof, nil, e.Request, func(p *place) bool { return p.id == e.Rule })
}

func describeEvent(e linkapi.Event) string {
	o := e.Object
	return fmt.Sprintf("%s %s %s at resourceVersion %s", o.Type, e.Request.Resource, o.Name, o.ResourceVersion)
}

// maxProofs keeps a program that retries against a full disk from flooding the history.
const maxProofs = 200

func (ts *traps) caught(node, proof string, paths []string, request linkapi.Request, is func(*place) bool) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, t := range ts.all {
		i := slices.IndexFunc(t.places, is)
		if i < 0 || t.places[i].removed {
			continue
		}
		p, first := t.places[i], !t.caught
		p.catches, p.request = p.catches+1, request
		if t.strike != nil {
			if first && !t.ended {
				t.caught = true
				ts.fire(t, p, proof)
			}
			continue
		}
		t.caught = true
		if p.catches <= maxProofs {
			t.fault.at(node)
			t.fault.bit(proof, paths...)
		}
		if !t.holds && !slices.ContainsFunc(t.places, t.live) {
			t.fault.heal("")
		}
		if first && t.lasts > 0 {
			ts.background(func(ctx context.Context) error { return ts.expire(ctx, t) })
		} else if first {
			close(t.hit)
		}
	}
}

// expire releases a trap once it has lasted its time.
func (ts *traps) expire(ctx context.Context, t *trap) error {
	defer close(t.hit)
	<-t.laid
	if err := sleep(ctx, t.lasts); err != nil {
		return err
	}
	return ts.release(ctx, t)
}

// live reports whether a place can still catch something.
func (t *trap) live(p *place) bool { return !p.removed && (t.times == 0 || p.catches < t.times) }

// fire carries out an armed fault while the operation that it caught is held.
func (ts *traps) fire(t *trap, p *place, proof string) {
	t.fault.stage(history.Armed, proof)
	strike := t.strike(p)
	ts.background(func(ctx context.Context) error {
		<-t.laid
		others := slices.DeleteFunc(slices.Clone(t.places), func(other *place) bool { return other == p })
		if err := ts.removeAll(ctx, others); err != nil {
			return err
		}
		if err := strike(ctx); err != nil {
			return err
		}
		close(t.hit)
		return nil
	})
}

// freeDisk ends each fill-disk on one node. That of a whole role heals with its last node.
func (ts *traps) freeDisk(ctx context.Context, n *node) error {
	fills := func(p *place) bool { return p.node == n && p.fillsDisk() }
	return each(ts.find(func(t *trap) bool { return slices.ContainsFunc(t.places, fills) }), func(t *trap) error {
		if err := ts.removeAll(ctx, t.places[slices.IndexFunc(t.places, fills):][:1]); err != nil {
			return err
		}
		ts.mu.Lock()
		gone := t.gone()
		ts.mu.Unlock()
		if !gone {
			return nil
		}
		return ts.release(ctx, t)
	})
}
