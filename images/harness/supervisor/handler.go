//go:build linux

package main

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/aftershock/aftershock/images/harness/supervisor/internal/proc"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// none is the request or the reply of a call that has no use for one.
type none struct{}

func newHandler(n *node) http.Handler {
	// These stay after a power cut, so that the last events can be collected.
	always := map[nodeapi.Route]http.HandlerFunc{
		nodeapi.RouteInfo:      query(n.info),
		nodeapi.RouteEvents:    n.streamEvents,
		nodeapi.RouteProcesses: query(proc.Processes),
		nodeapi.RouteRelease:   immediate(n.rules.Release),
	}
	powered := map[nodeapi.Route]http.HandlerFunc{
		nodeapi.RouteStart:     serve(n.start),
		nodeapi.RouteKill:      serve(n.kill),
		nodeapi.RouteKillOne:   immediate(killOne),
		nodeapi.RouteShutdown:  serve(n.shutdown),
		nodeapi.RoutePause:     serve(func(ctx context.Context, _ none) ([]nodeapi.Process, error) { return n.app.Pause(ctx) }),
		nodeapi.RouteResume:    query(n.app.Resume),
		nodeapi.RouteListFiles: immediate(n.files.List),
		nodeapi.RouteReadFile:  immediate(n.files.ReadFile),
		nodeapi.RouteAddRule:   serve(n.addRule),
		nodeapi.RouteTrace:     serve(n.trace),
		nodeapi.RouteFill:      serve(n.fill),
		nodeapi.RouteFree:      serve(n.free),
		nodeapi.RouteSnapshot:  serve(n.snapshot),
		nodeapi.RouteRestore:   serve(n.restore),
		nodeapi.RouteTamper:    serve(n.tamper),
		nodeapi.RoutePowerCut:  serve(n.powerCut),
		nodeapi.RouteProject:   immediate(func(p nodeapi.Projection) (none, error) { return none{}, n.root.Project(p.Dir, p.Files) }),
		nodeapi.RouteWatch:     immediate(n.watch),
		nodeapi.RouteSetClock:  serve(n.setClock),
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch route := nodeapi.Route(r.URL.Path); {
		case always[route] != nil:
			always[route](w, r)
		case powered[route] == nil:
			http.Error(w, "the supervisor has no call "+r.URL.Path+": it is of another version", http.StatusNotImplemented)
		case n.off.Load():
			refuse(w, nodeapi.ErrPowerOff)
		default:
			powered[route](w, r)
		}
	})
}

func refuse(w http.ResponseWriter, err error) {
	refusal := nodeapi.Refusal(err)
	http.Error(w, refusal.Message, refusal.Status)
}

func serve[Request, Reply any](call func(context.Context, Request) (Reply, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request Request
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			refuse(w, err)
			return
		}
		reply, err := call(r.Context(), request)
		if err != nil {
			refuse(w, err)
			return
		}
		_ = json.NewEncoder(w).Encode(reply) // It fails only when the caller has left.
	}
}

func immediate[Request, Reply any](call func(Request) (Reply, error)) http.HandlerFunc {
	return serve(func(_ context.Context, request Request) (Reply, error) { return call(request) })
}

func query[Reply any](call func() Reply) http.HandlerFunc {
	return immediate(func(none) (Reply, error) { return call(), nil })
}

func (n *node) streamEvents(w http.ResponseWriter, r *http.Request) {
	var seq uint64
	if err := json.NewDecoder(r.Body).Decode(&seq); err != nil {
		refuse(w, err)
		return
	}
	n.log.Stream(r.Context(), w, seq)
}
