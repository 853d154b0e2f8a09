package world

import (
	"context"
	"fmt"
	"slices"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/internal/linkapi"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

func (w *World) caughtOnDisk(n *node, e nodeapi.Event) {
	proof := "held " + e.Operation.String()
	if e.Kind == nodeapi.EventFailed {
		proof = fmt.Sprintf("failed %s with %s", e.Operation, e.Errno)
	}
	w.caught(n.name, proof, operationPaths(*e.Operation), func(p *place) bool {
		return p.node == n && (p.id == e.Rule || p.disk == nil && e.Rule == "")
	})
}

func (w *World) caughtOnLink(r *route, e linkapi.Event) {
	proof := fmt.Sprintf("caught %s %s", e.Request.Method, e.Request.Path)
	if e.Object != nil {
		proof = fmt.Sprintf("caught %s %s %s at resourceVersion %s", e.Object.Type, e.Request.Resource, e.Object.Name, e.Object.ResourceVersion)
	}
	w.caught(r.from.name, proof, nil, func(p *place) bool { return p.id == e.Rule })
}

// maxProofs keeps a program that retries against a full disk from flooding the history.
const maxProofs = 200

func (w *World) caught(node, proof string, paths []string, is func(*place) bool) {
	w.traps.mu.Lock()
	defer w.traps.mu.Unlock()
	for _, t := range w.traps.all {
		i := slices.IndexFunc(t.places, is)
		if i < 0 || t.places[i].removed {
			continue
		}
		p, first := t.places[i], !t.caught
		p.catches++
		if t.strike != nil {
			if first && !t.ended {
				t.caught = true
				w.fire(t, p, proof)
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
		if first {
			close(t.hit)
		}
	}
}

// live reports whether a place can still catch something.
func (t *trap) live(p *place) bool { return !p.removed && (t.times == 0 || p.catches < t.times) }

// fire carries out an armed fault while the operation that it caught is held.
func (w *World) fire(t *trap, p *place, proof string) {
	t.fault.stage(history.Armed, proof)
	strike := t.strike(p)
	w.plumbing.run(func(ctx context.Context) error {
		others := slices.DeleteFunc(slices.Clone(t.places), func(other *place) bool { return other == p })
		if err := w.removeAll(ctx, others); err != nil {
			return err
		}
		if err := strike(ctx); err != nil {
			return err
		}
		close(t.hit)
		return nil
	})
}
