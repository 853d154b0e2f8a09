package world

import (
	"context"
	"fmt"
	"slices"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/internal/linkapi"
)

// A proxy is the world's side of the container that carries all its routes.
type proxy struct {
	// client is nil until the container answers.
	client  *linkapi.Client
	handled cursor
}

// follow hands each event of the links to handle. It returns only when contact is lost.
func (p *proxy) follow(ctx context.Context, handle func(linkapi.Event)) error {
	err := p.client.Events(ctx, 0, func(e linkapi.Event) {
		handle(e)
		p.handled.set(e.Seq)
	})
	return fmt.Errorf("lost contact with the proxy, whose container was stopped or removed from outside the run: %w", err)
}

// drain returns once all that the links have seen so far is in the history.
func (p *proxy) drain(ctx context.Context) error {
	last, err := p.client.LastSeq(ctx)
	if err != nil {
		return err
	}
	return p.handled.reach(ctx, last)
}

func (w *World) handleLinkEvent(e linkapi.Event) {
	r := w.topology.routes[slices.IndexFunc(w.topology.routes, func(r *route) bool { return r.name == e.Link })]
	if e.Kind == linkapi.RuleFired {
		w.traps.caughtOnLink(r, e)
		return
	}
	if e.Kind == linkapi.ViewFrozen {
		w.traps.frozen(e)
		return
	}
	q := e.Request
	if o := e.Object; e.Kind == linkapi.EventSeen {
		w.Record(r.name, history.WatchEvent{
			Link: r.link.Name, Node: r.from.name, Type: o.Type, Resource: q.Resource,
			Namespace: o.Namespace, Name: o.Name, ResourceVersion: o.ResourceVersion,
		})
		return
	}
	w.Record(r.name, history.Request{
		Link: r.link.Name, Node: r.from.name, Method: q.Method, Path: q.Path,
		Verb: string(q.Verb), Resource: q.Resource, Subresource: q.Subresource, Namespace: q.Namespace, Name: q.Name,
		UserAgent: q.UserAgent, DryRun: q.DryRun, StreamedList: q.StreamedList,
		AnyVersion: q.AnyVersion, Status: q.Status, ResourceVersion: q.ResourceVersion,
	})
}
